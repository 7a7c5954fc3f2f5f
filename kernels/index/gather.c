// GatherV2 and GatherNd: the slices that an index tensor selects.
#include "engines/copy/gather.h"

#include "kernels/common/indices.h"
#include "runtime/kernel.h"

typedef struct {
  int32_t axis;
  int32_t batch_rank;
} Plan;

static Status prepare_gather(Op* op) {
  const Shape* x = &op_input(op, 0)->shape;
  const Shape* indices = &op_input(op, 1)->shape;
  int32_t axis = 0;
  int32_t batch_rank = 0;
  TRY(attr_axis_or(op, "axis", x->rank, &axis));
  TRY(attr_int_or(op, "batchDims", INT32_MIN, &batch_rank));
  ENSURE(batch_rank >= -indices->rank && batch_rank <= indices->rank,
         "Expect batchDims in the range of [%d, %d], but it is %d", -indices->rank, indices->rank, batch_rank);
  if (batch_rank < 0) batch_rank += indices->rank;
  ENSURE(batch_rank <= axis, "batchDims, %d, must be less than or equal to axis, %d", batch_rank, axis);
  for (int32_t i = 0; i < batch_rank; i++) {
    ENSURE(x->dims[i] == indices->dims[i], "x.shape %s should be equal to indices.shape %s on the first %d axes",
           shape_text(x), shape_text(indices), batch_rank);
  }
  *OP_PLAN(op, Plan) = (Plan){axis, batch_rank};
  Shape shape = {0};
  TRY(shape_extend(&shape, x, 0, axis));
  TRY(shape_extend(&shape, indices, batch_rank, indices->rank));
  TRY(shape_extend(&shape, x, axis + 1, x->rank));
  return op_declare_output(op, op_input(op, 0)->dtype, shape);
}

static size_t slice_bytes(const Tensor* x, int32_t first_axis) {
  return (size_t)shape_product(&x->shape, first_axis, x->shape.rank) * dtype_width(x->dtype);
}

static Status run_gather(Op* op) {
  const Plan* plan = OP_PLAN(op, Plan);
  const Tensor* x = op_input(op, 0);
  const int32_t* indices = op_input(op, 1)->data;
  const int32_t count = op_input(op, 1)->size;
  const int32_t length = x->shape.dims[plan->axis];
  const int32_t outside = find_outside(indices, count, length);
  ENSURE(outside < 0, "the index value %d is not in [0, %d]", indices[outside], length - 1);
  const int32_t batches = shape_product(&x->shape, 0, plan->batch_rank);
  gather_slices(&(Gather){.to = op_output(op, 0)->data,
                          .from = x->data,
                          .indices = indices,
                          .batches = batches,
                          .outer = shape_product(&x->shape, plan->batch_rank, plan->axis),
                          .length = length,
                          .count = count / batches,
                          .slice_bytes = slice_bytes(x, plan->axis + 1)});
  return OK;
}

static Status prepare_gather_nd(Op* op) {
  const Shape* params = &op_input(op, 0)->shape;
  const Shape* indices = &op_input(op, 1)->shape;
  ENSURE(params->rank > 0 && indices->rank > 0, "params and indices must have rank 1 or higher");
  const int32_t depth = indices->dims[indices->rank - 1];
  ENSURE(depth <= params->rank, "each index has %d numbers, but params has shape %s", depth, shape_text(params));
  Shape shape = {0};
  TRY(shape_extend(&shape, indices, 0, indices->rank - 1));
  TRY(shape_extend(&shape, params, depth, params->rank));
  return op_declare_output(op, op_input(op, 0)->dtype, shape);
}

static Status run_gather_nd(Op* op) {
  const Tensor* params = op_input(op, 0);
  const Tensor* indices = op_input(op, 1);
  const int32_t last_axis = indices->shape.rank - 1;
  const int32_t depth = indices->shape.dims[last_axis];
  Gather gather = {.to = op_output(op, 0)->data,
                   .from = params->data,
                   .batches = 1,
                   .outer = 1,
                   .length = shape_product(&params->shape, 0, depth),
                   .count = shape_product(&indices->shape, 0, last_axis),
                   .slice_bytes = slice_bytes(params, depth)};
  TRY(flatten_indices(op->scratch, indices->data, gather.count, depth, &params->shape, &gather.indices));
  gather_slices(&gather);
  return OK;
}

KERNEL(GatherNd, .inputs = {{"params", ANY_DTYPE}, {"indices", I32}}, .prepare = prepare_gather_nd,
       .run = run_gather_nd)
KERNEL(GatherV2, .inputs = {{"x", ANY_DTYPE}, {"indices", I32}}, .attrs = {"axis", "batchDims"},
       .prepare = prepare_gather, .run = run_gather)
