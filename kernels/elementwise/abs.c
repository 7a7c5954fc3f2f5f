// Abs: the absolute value, which for a complex number is real.
#include "kernels/common/unary.h"
#include "kernels/elementwise/complex.h"
#include "simd/simd_math.h"

UNARY_MAP(ABS, .f32 = magnitude_of, .i32 = wasm_i32x4_abs, .unrolled = true)

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  return x->dtype == C64 ? op_declare_output(op, F32, x->shape) : map_prepare(op);
}

static bool choose_loop(const Op* op, Elementwise* loop) {
  const Tensor* x = op_input(op, 0);
  return map_loop(x->dtype == C64 ? &MODULUS : &ABS, &x, 1, loop);
}

KERNEL(Abs, .inputs = {{"x", NUMERIC}}, .prepare = prepare, .run = op_run_elementwise, .elementwise = choose_loop,
       .row = &ABS)
