// The kernels that split a tensor along an axis.
#include "kernels/shape/parts.h"
#include "runtime/kernel.h"

// Each output is an object in JavaScript, whose heap ends the process when it runs out.
#define MAX_PARTS (1 << 20)

static Status declare_part(Op* op, Shape shape) {
  const Tensor* whole = op_input(op, 0);
  const bool is_all = whole->size > 0 && shape_product(&shape, 0, shape.rank) == whole->size;
  return is_all ? op_alias_output(op, 0, shape) : op_declare_output(op, whole->dtype, shape);
}

static Status declare_equal_parts(Op* op, int32_t count, Shape shape) {
  ENSURE(count <= MAX_PARTS, "%d outputs are above the limit of %d", count, MAX_PARTS);
  for (int32_t i = 0; i < count; i++) TRY(declare_part(op, shape));
  return OK;
}

static Status prepare_unpack(Op* op) {
  const Shape* whole = &op_input(op, 0)->shape;
  int32_t axis = 0;
  TRY(attr_axis_or(op, "axis", whole->rank, &axis));
  *OP_PLAN(op, int32_t) = axis;
  Shape shape = {0};
  TRY(shape_extend(&shape, whole, 0, axis));
  TRY(shape_extend(&shape, whole, axis + 1, whole->rank));
  return declare_equal_parts(op, whole->dims[axis], shape);
}

static Status prepare_split(Op* op) {
  Shape shape = op_input(op, 0)->shape;
  int32_t axis = 0;
  TRY(attr_axis_or(op, "axis", shape.rank, &axis));
  *OP_PLAN(op, int32_t) = axis;
  const int32_t length = shape.dims[axis];
  const Attr* splits = attr_get(op, "numOrSizeSplits");
  int32_t count = splits->count;
  if (splits->kind != ATTR_LIST) {
    TRY(attr_int(op, "numOrSizeSplits", 1, &count));
    ENSURE(length % count == 0, "%d splits must evenly divide the axis, of length %d", count, length);
    shape.dims[axis] = length / count;
    return declare_equal_parts(op, count, shape);
  }

  ENSURE(count <= MAX_PARTS, "%d outputs are above the limit of %d", count, MAX_PARTS);
  int32_t* sizes = NULL;
  SCRATCH(op->scratch, sizes, count);
  TRY(attr_ints(op, "numOrSizeSplits", -1, count, sizes, &count));
  int64_t rest = length;
  int32_t inferred = 0;
  for (int32_t i = 0; i < count; i++) {
    inferred += sizes[i] < 0;
    rest -= max_i32(0, sizes[i]);
  }
  ENSURE(inferred <= 1, "only one of the sizes can be -1");
  ENSURE(inferred ? rest >= 0 : rest == 0, "the sizes sum to %lld, but the axis has length %d", length - rest, length);
  for (int32_t i = 0; i < count; i++) {
    shape.dims[axis] = sizes[i] < 0 ? (int32_t)rest : sizes[i];
    TRY(declare_part(op, shape));
  }
  return OK;
}

static Status run_split(Op* op) {
  return copy_parts(op->scratch, SPLIT, op_input(op, 0), *OP_PLAN(op, int32_t), op->outputs, op->output_count);
}

KERNEL(SplitV, .returns_list = true, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"numOrSizeSplits", "axis"},
       .prepare = prepare_split, .run = run_split)
KERNEL(Unpack, .returns_list = true, .inputs = {{"value", ANY_DTYPE}}, .attrs = {"axis"}, .prepare = prepare_unpack,
       .run = run_split)
