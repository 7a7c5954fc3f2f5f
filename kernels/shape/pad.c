// PadV2 and MirrorPad. The border is cut into two slabs per axis, so that each element is written once.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"

typedef struct {
  int32_t paddings[2 * MAX_RANK];  // before and after, for each axis
  Element constant;
  int32_t skipped;  // by the mirror: 1 when it leaves out the edge
} Plan;

static Status declare_padded(Op* op, bool mirrors) {
  const Tensor* x = op_input(op, 0);
  Plan* plan = OP_PLAN(op, Plan);
  TRY(attr_tuple(op, "paddings", 0, 2 * x->shape.rank, plan->paddings));
  Shape shape = {0};
  for (int32_t axis = 0; axis < x->shape.rank; axis++) {
    const int32_t length = x->shape.dims[axis];
    const int32_t* padding = &plan->paddings[2 * axis];
    const int32_t wider = max_i32(padding[0], padding[1]);
    ENSURE(!mirrors || wider == 0 || wider <= length - plan->skipped,
           "cannot mirror %d elements of an axis of length %d", wider, length);
    TRY(shape_append(&shape, (int64_t)padding[0] + length + padding[1]));
  }
  return shape_equal(&shape, &x->shape) ? op_alias_output(op, 0, shape) : op_declare_output(op, x->dtype, shape);
}

static Status prepare_pad(Op* op) {
  TRY(attr_element_or(op, "constantValue", op_input(op, 0)->dtype, 0, &OP_PLAN(op, Plan)->constant));
  return declare_padded(op, false);
}

static Status prepare_mirror_pad(Op* op) {
  int32_t* skipped = &OP_PLAN(op, Plan)->skipped;
  *skipped = -1;
  TRY(attr_choice_or(op, "mode", "symmetric reflect", skipped));
  ENSURE(*skipped >= 0, "the attribute mode is missing");
  return declare_padded(op, true);
}

// The part of the output that lies within the input on the axes before `axis`.
static View within_input(const Op* op, int32_t axis) {
  View view = view_of(op_output(op, 0));
  for (int32_t i = 0; i < axis; i++) {
    view_slice(&view, i, OP_PLAN(op, const Plan)->paddings[2 * i], op_input(op, 0)->shape.dims[i], 1);
  }
  return view;
}

// Goes from the last axis outwards, so that a mirror can copy the borders that it has already written.
static void pad(const Op* op, bool mirrors) {
  const Plan* plan = OP_PLAN(op, const Plan);
  const View x = view_of(op_input(op, 0));
  const View centre = within_input(op, x.rank);
  copy_view(&centre, &x);
  for (int32_t side = 2 * x.rank - 1; side >= 0; side--) {
    const int32_t thickness = plan->paddings[side];
    if (thickness == 0) continue;
    const int32_t axis = side / 2;
    const bool after = side % 2;
    const int32_t edge = plan->paddings[2 * axis] + (after ? x.dims[axis] : 0);
    View slab = within_input(op, axis);
    View image = slab;
    view_slice(&slab, axis, after ? edge : 0, thickness, 1);
    if (mirrors) {
      view_slice(&image, axis, after ? edge - 1 - plan->skipped : edge + plan->skipped + thickness - 1, thickness, -1);
      copy_view(&slab, &image);
    } else {
      fill_view(&slab, &plan->constant);
    }
  }
}

static Status run_pad(Op* op) {
  pad(op, false);
  return OK;
}

static Status run_mirror_pad(Op* op) {
  pad(op, true);
  return OK;
}

KERNEL(MirrorPad, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"paddings", "mode"}, .prepare = prepare_mirror_pad,
       .run = run_mirror_pad)
KERNEL(PadV2, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"paddings", "constantValue"}, .prepare = prepare_pad,
       .run = run_pad)
