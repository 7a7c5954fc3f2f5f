// The reductions that fold a set of axes into one value.
#include "kernel.h"
#include "reduce.h"

static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
static inline v128_t add_i32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
REDUCER(sum_f32, add_f32, splat(0));
REDUCER(sum_i32, add_i32, wasm_i32x4_splat(0));

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  uint32_t* axes = OP_PLAN(op, uint32_t);
  TRY(attr_axes(op, "axis", x->shape.rank, axes));
  if (x->dtype == BOOL) TRY(op_convert_input(op, 0, I32));
  const bool keep_dims = attr_flag(op, "keepDims");
  Shape shape = {0};
  for (int32_t axis = 0; axis < x->shape.rank; axis++) {
    const bool folded = *axes >> axis & 1;
    if (!folded || keep_dims) shape.dims[shape.rank++] = folded ? 1 : x->shape.dims[axis];
  }
  return op_declare_output(op, x->dtype, shape);
}

static Status run(Op* op) {
  const Tensor* x = op_input(op, 0);
  return reduce(op, x->dtype == F32 ? &sum_f32 : &sum_i32, op_output(op, 0)->data, x, *OP_PLAN(op, uint32_t));
}

KERNEL(Sum, .inputs = {{"x", REAL}}, .attrs = {"axis", "keepDims"}, .prepare = prepare, .run = run)
