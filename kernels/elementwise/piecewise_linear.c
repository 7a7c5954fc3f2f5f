// The activations that are made of straight lines. All of them keep NaN.
#include "kernels/common/binary.h"
#include "kernels/common/unary.h"
#include "kernels/elementwise/activations.h"
#include "simd/simd_math.h"

// -0 gives +0.
static inline v128_t relu_f32(v128_t x) { return wasm_v128_andnot(x, wasm_f32x4_le(x, wasm_f32x4_const_splat(0))); }
static inline v128_t relu_i32(v128_t x) { return wasm_i32x4_max(x, wasm_i32x4_const_splat(0)); }
static const Clamp RELU_CLAMP = {0, __builtin_inff(), 0};
UNARY_MAP(RELU, .f32 = relu_f32, .i32 = relu_i32, .unrolled = true, .clamp = &RELU_CLAMP)
UNARY_KERNEL(Relu, RELU, REAL)

static inline v128_t relu6_f32(v128_t x) { return wasm_f32x4_pmin(relu_f32(x), FLOATS(6)); }
static inline v128_t relu6_i32(v128_t x) { return wasm_i32x4_min(relu_i32(x), INTS(6)); }
static const Clamp RELU6_CLAMP = {0, 6, 0};
UNARY_MAP(RELU6, .f32 = relu6_f32, .i32 = relu6_i32, .unrolled = true, .clamp = &RELU6_CLAMP)
UNARY_KERNEL(Relu6, RELU6, REAL)

static inline v128_t prelu_f32(v128_t x, v128_t alpha) { return blend(is_negative(x), wasm_f32x4_mul(x, alpha), x); }
BINARY_MAP(PRELU, .f32 = prelu_f32, .unrolled = true)
KERNEL(Prelu, .inputs = {{"x", AS_F32}, {"alpha", AS_F32}}, .prepare = map_prepare, RUNS_MAP(PRELU))

// An op's attributes, in every lane and in the dtype that it computes in.
typedef struct {
  v128_t values[2];
  Tensor alpha;  // the first of them
  Clamp clamp;   // both of them
} Settings;

static v128_t setting_as(DType dtype, double value) {
  return dtype == F32 ? splat((float)value) : wasm_i32x4_splat(__builtin_wasm_trunc_saturate_s_i32_f64(value));
}

static Status prepare_with_settings(Op* op, DType dtype, double first, double second) {
  Settings* settings = OP_PLAN(op, Settings);
  *settings = (Settings){{setting_as(dtype, first), setting_as(dtype, second)},
                         {.data = settings, .dtype = dtype, .size = 1},
                         {(float)first, (float)second, -0.0F}};
  TRY(op_convert_input(op, 0, dtype));
  return op_declare_output(op, dtype, op_input(op, 0)->shape);
}

static bool loop_with_alpha(const Op* op, Elementwise* loop) {
  return map_loop(op->kernel->row, (const Tensor*[]){op_input(op, 0), &OP_PLAN(op, const Settings)->alpha}, 2, loop);
}

static Status leaky_relu_prepare(Op* op) {
  double alpha = 0.2;
  TRY(attr_number_or(op, "alpha", &alpha));
  return prepare_with_settings(op, F32, alpha, 0);
}

KERNEL(LeakyRelu, .inputs = {{"x", AS_F32}}, .attrs = {"alpha"}, .prepare = leaky_relu_prepare,
       .run = op_run_elementwise, .elementwise = loop_with_alpha, .row = &PRELU)

static inline v128_t step_f32(v128_t x, v128_t alpha) {
  const v128_t zero = wasm_f32x4_const_splat(0);
  return blend(wasm_f32x4_le(x, zero), alpha, wasm_v128_or(wasm_f32x4_ne(x, x), FLOATS(1)));
}
static inline v128_t step_i32(v128_t x, v128_t alpha) {
  return blend(wasm_i32x4_gt(x, wasm_i32x4_const_splat(0)), INTS(1), alpha);
}
BINARY_MAP(STEP, .f32 = step_f32, .i32 = step_i32, .unrolled = true)

// Whole numbers stay int32 if alpha is one too.
static Status step_prepare(Op* op) {
  double alpha = 0;
  TRY(attr_number_or(op, "alpha", &alpha));
  const bool whole = op_input(op, 0)->dtype != F32 && alpha == __builtin_wasm_trunc_saturate_s_i32_f64(alpha);
  return prepare_with_settings(op, whole ? I32 : F32, alpha, 0);
}

KERNEL(Step, .inputs = {{"x", REAL}}, .attrs = {"alpha"}, .prepare = step_prepare, .run = op_run_elementwise,
       .elementwise = loop_with_alpha, .row = &STEP)

ALWAYS_INLINE v128_t clip_f32(const void* bounds, const v128_t* x) {
  return clamp_f32(x[0], ((const v128_t*)bounds)[0], ((const v128_t*)bounds)[1]);
}
ALWAYS_INLINE v128_t clip_i32(const void* bounds, const v128_t* x) {
  return wasm_i32x4_min(wasm_i32x4_max(x[0], ((const v128_t*)bounds)[0]), ((const v128_t*)bounds)[1]);
}

#define CLIP_LOOP(clip)                                                                                            \
  FLAT_LOOP(clip##_loop) {                                                                                         \
    const v128_t bounds[] = {wasm_v128_load(params), wasm_v128_load((const v128_t*)params + 1)};                   \
    lane_loop((LaneOp){.apply = (clip), .context = bounds, .inputs = 1, .width = 4, .unrolled = true}, count, out, \
              inputs, 0);                                                                                          \
  }
CLIP_LOOP(clip_f32)
CLIP_LOOP(clip_i32)

// For int32 the bounds are truncated, as on the cpu backend.
static Status clip_prepare(Op* op) {
  double low = 0;
  double high = 0;
  TRY(attr_number(op, "clipValueMin", &low));
  TRY(attr_number(op, "clipValueMax", &high));
  ENSURE(low <= high, "clipValueMin must be at most clipValueMax, but they are %s and %s", number_text(low),
         number_text(high));
  return prepare_with_settings(op, op_input(op, 0)->dtype == F32 ? F32 : I32, low, high);
}

static bool clip_loop(const Op* op, Elementwise* loop) {
  const Tensor* x = op_input(op, 0);
  const Broadcast how = {.loop = x->dtype == F32 ? clip_f32_loop : clip_i32_loop,
                         .params = op->plan,
                         .cycles = 0.5F,
                         .clamp = x->dtype == F32 ? &OP_PLAN(op, const Settings)->clamp : NULL};
  *loop = (Elementwise){how, {x}, 1};
  return true;
}

KERNEL(ClipByValue, .inputs = {{"x", REAL}}, .attrs = {"clipValueMin", "clipValueMax"}, .prepare = clip_prepare,
       .run = op_run_elementwise, .elementwise = clip_loop)
