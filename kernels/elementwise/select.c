// Select: takes each element from `t` where the condition holds, and else from `e`.
#include "engines/broadcast/broadcast.h"
#include "runtime/kernel.h"
#include "simd/lane_loop.h"

// Sixteen bytes of the result, for elements of `width` bytes.
ALWAYS_INLINE v128_t select_vector(const char* condition, const char* t, const char* e, int32_t width) {
  const v128_t flags = width == 1 ? wasm_v128_load(condition) : load_bools(condition);
  v128_t mask = width == 1 ? wasm_i8x16_neg(flags) : wasm_i32x4_neg(flags);
  if (width == 8) mask = wasm_i32x4_shuffle(mask, mask, 0, 0, 1, 1);
  return wasm_v128_bitselect(wasm_v128_load(t), wasm_v128_load(e), mask);
}

ALWAYS_INLINE void select_loop(int32_t width, int32_t count, char* out, const void* const* inputs) {
  const char* condition = inputs[0];
  const char* t = inputs[1];
  const char* e = inputs[2];
  const int32_t lanes = 16 / width;
  NO_UNROLL for (; count >= 4 * lanes; count -= 4 * lanes, condition += 4 * lanes, t += 64, e += 64, out += 64) {
    UNROLL for (int i = 0; i < 4; i++) {
      wasm_v128_store(out + 16 * i, select_vector(condition + lanes * i, t + 16 * i, e + 16 * i, width));
    }
  }
  NO_UNROLL for (; count > 0; count -= lanes, condition += lanes, t += 16, e += 16, out += 16) {
    store_last_bytes(out, select_vector(condition, t, e, width), min_i32(count, lanes) * width);
  }
}

static void select_elements(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars,
                            const void* width) {
  if (*(const int32_t*)width == 1) return select_loop(1, count, out, inputs);
  if (*(const int32_t*)width == 8) return select_loop(8, count, out, inputs);
  select_loop(4, count, out, inputs);
}

static Status prepare(Op* op) {
  const Tensor* t = op_input(op, 1);
  const Tensor* e = op_input(op, 2);
  ENSURE((t->dtype == STRING) == (e->dtype == STRING), "cannot mix dtypes %s and %s", dtype_name(t->dtype),
         dtype_name(e->dtype));
  Shape shape = t->shape;
  TRY(broadcast_shapes(&shape, &e->shape));

  // A vector of conditions chooses whole rows, as in TensorFlow's Select.
  Tensor* condition = &op->inputs[0];
  if (condition->shape.rank == 1) {
    while (condition->shape.rank < shape.rank) TRY(shape_append(&condition->shape, 1));
  }
  TRY(broadcast_shapes(&shape, &condition->shape));

  const DType dtype = t->dtype == STRING ? STRING : dtype_upcast(t->dtype, e->dtype);
  TRY(op_convert_input(op, 1, dtype));
  TRY(op_convert_input(op, 2, dtype));
  *OP_PLAN(op, int32_t) = dtype_width(dtype);
  return op_declare_output(op, dtype, shape);
}

static bool choose_loop(const Op* op, Elementwise* loop) {
  const Broadcast how = {.loop = select_elements, .params = op->plan, .cycles = 0.75F};
  *loop = (Elementwise){how, {op_input(op, 0), op_input(op, 1), op_input(op, 2)}, 3};
  return true;
}

KERNEL(Select, .inputs = {{"condition", BOOL}, {"t", ANY_DTYPE}, {"e", ANY_DTYPE}}, .prepare = prepare,
       .run = op_run_elementwise, .elementwise = choose_loop)
