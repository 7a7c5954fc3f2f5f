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

bool map_loop(const MapKernel* map, const Tensor* const* inputs, int32_t input_count, Elementwise* loop) {
  const DType dtype = inputs[0]->dtype;
  loop->how = (Broadcast){
      .loop = loop_for(map, dtype),
      .scalar_inputs = map->takes_scalars && dtype_width(dtype) == 4 ? 3 : 0,
      .cycles = 0.5F + map->cycles,
      .clamped = dtype == F32 ? map->clamped : NULL,
      .clamp = dtype == F32 ? map->clamp : NULL,
  };
  loop->input_count = input_count;
  for (int32_t i = 0; i < input_count; i++) loop->inputs[i] = inputs[i];
  return true;
}

bool map_elementwise(const Op* op, Elementwise* loop) {
  return map_loop(op->kernel->row, (const Tensor*[]){op->inputs, op->inputs + 1}, op->input_count, loop);
}

void map_tensors(const MapKernel* map, const Tensor* out, const Tensor* const* inputs, int32_t input_count) {
  Elementwise loop;
  map_loop(map, inputs, input_count, &loop);
  broadcast_run(&loop.how, out, inputs, input_count);
}
