// OneHot: a row for each index, with one element on. An index outside the row leaves all of it off.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"

typedef struct {
  Element on;
  Element off;
  int32_t depth;
  const int32_t* indices;
  const Tensor* output;
} Plan;

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  DType dtype = I32;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  TRY(attr_int(op, "depth", 0, &plan->depth));
  TRY(attr_element_or(op, "onValue", dtype, 1, &plan->on));
  TRY(attr_element_or(op, "offValue", dtype, 0, &plan->off));
  Shape shape = op_input(op, 0)->shape;
  TRY(shape_append(&shape, plan->depth));
  return op_declare_output(op, dtype, shape);
}

static void write_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Plan* plan = context;
  const int32_t width = dtype_width(plan->output->dtype);
  const int32_t depth = plan->depth;
  fill_elements(element_at(plan->output->data, begin * depth, width), &plan->off, width, (end - begin) * depth);
  for (int32_t row = begin; row < end; row++) {
    const int32_t index = plan->indices[row];
    if (index < 0 || index >= depth) continue;
    copy_bytes(element_at(plan->output->data, row * depth + index, width), &plan->on, width);
  }
}

static Status run(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  plan->indices = op_input(op, 0)->data;
  plan->output = op_output(op, 0);
  parallel_for(op_input(op, 0)->size, 8 + 4.0F * (float)plan->depth / BYTES_PER_CYCLE, write_rows, plan);
  return OK;
}

KERNEL(OneHot, .inputs = {{"indices", I32}}, .attrs = {"depth", "onValue", "offValue", "dtype"}, .prepare = prepare,
       .run = run)
