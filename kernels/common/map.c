#include "kernels/common/map.h"

static FlatLoop* loop_for(const MapKernel* map, DType dtype) {
  return dtype == F32 ? map->f32 : dtype == BOOL ? map->bools : dtype == C64 ? map->c64 : map->i32;
}

Status map_prepare(Op* op) {
  const MapKernel* map = op->kernel->row;
  DType dtype = op->inputs[0].dtype;
  Shape shape = op->inputs[0].shape;
  for (int32_t i = 1; i < op->input_count; i++) {
    const Tensor* x = op_input(op, i);
    TRY(broadcast_shapes(&shape, &x->shape));
    if (x->dtype == dtype) continue;
    ENSURE(dtype != STRING && x->dtype != STRING, "cannot mix dtypes %s and %s", dtype_name(dtype),
           dtype_name(x->dtype));
    dtype = dtype_upcast(dtype, x->dtype);
  }
  if (dtype == BOOL && !map->bools) dtype = I32;
  if (dtype == I32 && !map->i32) dtype = F32;
  ENSURE(loop_for(map, dtype), "dtype %s is not supported", dtype_name(dtype));
  for (int32_t i = 0; i < op->input_count; i++) TRY(op_convert_input(op, i, dtype));
  return op_declare_output(op, map->compares ? BOOL : dtype, shape);
}

void map_tensors(const MapKernel* map, const Tensor* out, const Tensor* const* inputs, int32_t input_count) {
  const DType dtype = inputs[0]->dtype;
  const Broadcast how = {
      .loop = loop_for(map, dtype),
      .scalar_inputs = map->takes_scalars && dtype_width(dtype) == 4 ? 3 : 0,
      .cycles = 0.5F + map->cycles,
  };
  broadcast_run(&how, out, inputs, input_count);
}

Status map_run(Op* op) {
  const Tensor* inputs[MAX_LOOP_INPUTS] = {op_input(op, 0)};
  for (int32_t i = 1; i < op->input_count; i++) inputs[i] = op_input(op, i);
  map_tensors(op->kernel->row, op_output(op, 0), inputs, op->input_count);
  return OK;
}
