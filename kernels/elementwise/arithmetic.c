// Sums, differences, products and extremes. int32 wraps around.
#include "binary.h"
#include "simd_math.h"

static inline v128_t add_f32(v128_t a, v128_t b) { return wasm_f32x4_add(a, b); }
static inline v128_t add_i32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
BINARY_MAP(Add, .f32 = add_f32, .i32 = add_i32, .c64 = add_f32)
BINARY_KERNEL(Add, Add_map, NUMERIC)
BINARY_KERNEL(AddV2, Add_map, NUMERIC)

static inline v128_t sub_f32(v128_t a, v128_t b) { return wasm_f32x4_sub(a, b); }
static inline v128_t sub_i32(v128_t a, v128_t b) { return wasm_i32x4_sub(a, b); }
BINARY_MAP(Sub, .f32 = sub_f32, .i32 = sub_i32, .c64 = sub_f32)
BINARY_KERNEL(Sub, Sub_map, NUMERIC)

static inline v128_t multiply_f32(v128_t a, v128_t b) { return wasm_f32x4_mul(a, b); }
static inline v128_t multiply_i32(v128_t a, v128_t b) { return wasm_i32x4_mul(a, b); }
static inline v128_t multiply_bools(v128_t a, v128_t b) { return wasm_v128_and(a, b); }
// Not fused, so that a number times its conjugate is real.
static inline v128_t multiply_c64(v128_t a, v128_t b) {
  const v128_t by_real = wasm_f32x4_mul(wasm_i32x4_shuffle(a, a, 0, 0, 2, 2), b);
  const v128_t by_imag = wasm_f32x4_mul(wasm_i32x4_shuffle(a, a, 1, 1, 3, 3), wasm_i32x4_shuffle(b, b, 1, 0, 3, 2));
  return wasm_f32x4_add(by_real, wasm_v128_xor(by_imag, wasm_f32x4_const(-0.0F, 0, -0.0F, 0)));
}
BINARY_MAP(Multiply, .f32 = multiply_f32, .i32 = multiply_i32, .bools = multiply_bools, .c64 = multiply_c64)
BINARY_KERNEL(Multiply, Multiply_map, NUMERIC)

static inline v128_t square_f32(v128_t x) { return multiply_f32(x, x); }
static inline v128_t square_i32(v128_t x) { return multiply_i32(x, x); }
static inline v128_t squared_difference_f32(v128_t a, v128_t b) { return square_f32(sub_f32(a, b)); }
static inline v128_t squared_difference_i32(v128_t a, v128_t b) { return square_i32(sub_i32(a, b)); }
BINARY(SquaredDifference, .f32 = squared_difference_f32, .i32 = squared_difference_i32)

// The two orders differ only for a NaN or for zeros of both signs, and then the OR is NaN or -0.
static inline v128_t minimum_f32(v128_t a, v128_t b) {
  return wasm_v128_or(wasm_f32x4_pmin(a, b), wasm_f32x4_pmin(b, a));
}
static inline v128_t minimum_i32(v128_t a, v128_t b) { return wasm_i32x4_min(a, b); }
BINARY(Minimum, .f32 = minimum_f32, .i32 = minimum_i32)

// As above, but zeros that differ in sign must give +0.
static inline v128_t maximum_f32(v128_t a, v128_t b) {
  const v128_t one_way = wasm_f32x4_pmax(a, b);
  const v128_t other_way = wasm_f32x4_pmax(b, a);
  return wasm_v128_xor(wasm_v128_or(one_way, other_way), sign_bit(wasm_v128_xor(one_way, other_way)));
}
static inline v128_t maximum_i32(v128_t a, v128_t b) { return wasm_i32x4_max(a, b); }
BINARY(Maximum, .f32 = maximum_f32, .i32 = maximum_i32)

// AddN sums this many 32-bit words of every input before it moves on, so that the sums stay in L1.
#define SUM_BLOCK 2048

static Status add_n_prepare(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Shape* shape = &op_input(op, 0)->shape;
  DType dtype = I32;
  for (int32_t i = 0; i < op->input_count; i++) {
    const Tensor* x = op_input(op, i);
    ENSURE(shape_equal(&x->shape, shape), "input %d has shape %s, but the first has %s", i, shape_text(&x->shape),
           shape_text(shape));
    dtype = dtype_upcast(dtype, x->dtype);
  }
  for (int32_t i = 0; i < op->input_count; i++) TRY(op_convert_input(op, i, dtype));
  return op_declare_output(op, dtype, *shape);
}

static int32_t words_in(const Tensor* x) { return x->size * (dtype_width(x->dtype) / 4); }

static void add_n_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const Tensor* out = op_output(op, 0);
  FlatLoop* add = out->dtype == I32 ? Add_i32 : Add_f32;
  for (int32_t first = begin * SUM_BLOCK; first < end * SUM_BLOCK; first += SUM_BLOCK) {
    const int32_t count = min_i32(SUM_BLOCK, words_in(out) - first);
    char* sums = element_at(out->data, first, 4);
    const void* terms[2] = {element_at(op->inputs[0].data, first, 4)};
    if (op->input_count == 1) __builtin_memcpy(sums, terms[0], 4 * count);
    for (int32_t i = 1; i < op->input_count; i++, terms[0] = sums) {
      terms[1] = element_at(op->inputs[i].data, first, 4);
      add(count, sums, terms, 0, NULL);
    }
  }
}

static Status add_n_run(Op* op) {
  parallel_for(divide_up(words_in(op_output(op, 0)), SUM_BLOCK), 0.5F * SUM_BLOCK * (float)op->input_count,
               add_n_blocks, op);
  return OK;
}

KERNEL(AddN, .inputs = {{"", NUMERIC | LIST}}, .prepare = add_n_prepare, .run = add_n_run)
