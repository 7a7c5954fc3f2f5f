// Joins complex numbers, takes them apart, and applies the unary ops to them.
#include "kernels/elementwise/complex.h"

#include "kernels/elementwise/arithmetic.h"
#include "runtime/kernel.h"
#include "simd/simd_math_f64.h"

FLAT_LOOP(join_loop) {
  const float* real = inputs[0];
  const float* imag = inputs[1];
  for (float* to = out; count > 0; count -= 4, real += 4, imag += 4, to += 8) {
    const v128_t re = wasm_v128_load(real);
    const v128_t im = wasm_v128_load(imag);
    store_lanes(to, wasm_i32x4_shuffle(re, im, 0, 4, 1, 5), 2 * count);
    if (count > 2) store_lanes(to + 4, wasm_i32x4_shuffle(re, im, 2, 6, 3, 7), 2 * count - 4);
  }
}

static Status join_prepare(Op* op) {
  const Shape* real = &op_input(op, 0)->shape;
  const Shape* imag = &op_input(op, 1)->shape;
  ENSURE(shape_equal(real, imag), "real has shape %s, but imag has %s", shape_text(real), shape_text(imag));
  return op_declare_output(op, C64, *real);
}

static const MapKernel JOIN = {.f32 = join_loop, .cycles = 0.5F};
KERNEL(Complex, .inputs = {{"real", AS_F32}, {"imag", AS_F32}}, .prepare = join_prepare, RUNS_MAP(JOIN))

ALWAYS_INLINE void parts_loop(v128_t of_parts(v128_t real, v128_t imag), int32_t count, float* out, const float* x) {
  for (; count > 0; count -= 4, x += 8, out += 4) {
    const v128_t low = wasm_v128_load(x);
    const v128_t high = count > 2 ? wasm_v128_load(x + 4) : low;
    store_lanes(out, of_parts(wasm_i32x4_shuffle(low, high, 0, 2, 4, 6), wasm_i32x4_shuffle(low, high, 1, 3, 5, 7)),
                count);
  }
}

#define PARTS_LOOP(name, of_parts) \
  FLAT_LOOP(name) { parts_loop(of_parts, count, out, inputs[0]); }

static inline v128_t real_part(v128_t real, UNUSED v128_t imag) { return real; }
static inline v128_t imag_part(UNUSED v128_t real, v128_t imag) { return imag; }

// In float64 the squares neither overflow nor vanish. An infinite part wins over a NaN, as in hypot.
static inline v128_t modulus(v128_t real, v128_t imag) {
  v128_t halves[2];
  UNROLL for (int h = 0; h < 2; h++) {
    const v128_t re = widen_f32(real, h);
    const v128_t im = widen_f32(imag, h);
    halves[h] = wasm_f64x2_sqrt(madd_f64(re, re, wasm_f64x2_mul(im, im)));
  }
  const v128_t infinity = FLOATS(INFINITY_F32);
  const v128_t infinite =
      wasm_v128_or(wasm_f32x4_eq(magnitude_of(real), infinity), wasm_f32x4_eq(magnitude_of(imag), infinity));
  return blend(infinite, infinity, narrow_f64(halves));
}

PARTS_LOOP(real_loop, real_part)
PARTS_LOOP(imag_loop, imag_part)
PARTS_LOOP(modulus_loop, modulus)

// A real input counts as complex, with no imaginary part.
static Status parts_prepare(Op* op) {
  TRY(op_convert_input(op, 0, C64));
  return op_declare_output(op, F32, op_input(op, 0)->shape);
}

static const MapKernel REAL_PART = {.c64 = real_loop};
static const MapKernel IMAG_PART = {.c64 = imag_loop};
const MapKernel MODULUS = {.c64 = modulus_loop, .cycles = 4};
KERNEL(Real, .inputs = {{"input", NUMERIC}}, .prepare = parts_prepare, RUNS_MAP(REAL_PART))
KERNEL(Imag, .inputs = {{"input", NUMERIC}}, .prepare = parts_prepare, RUNS_MAP(IMAG_PART))
KERNEL(ComplexAbs, .inputs = {{"x", NUMERIC}}, .prepare = parts_prepare, RUNS_MAP(MODULUS))

// The maps of the real kernels.
extern const MapKernel Cos_map, EXP, NEG, Sin_map;

void complex_neg(int32_t count, void* out, const void* const* inputs, uint32_t scalars, const void* params) {
  NEG.f32(2 * count, out, inputs, scalars, params);
}

void complex_square(int32_t count, void* out, const void* const* inputs, uint32_t scalars, const void* params) {
  MULTIPLY.c64(count, out, (const void*[]){inputs[0], inputs[0]}, scalars, params);
}

// The numbers whose parts are taken apart at a time.
#define BLOCK 256

// exp(a + i b) = exp(a) (cos b + i sin b). A real number stays real, even where its exponential is infinite.
void complex_exp(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars,
                 UNUSED const void* params) {
  struct {
    _Alignas(16) float modulus[BLOCK], real[BLOCK], imag[BLOCK], slack[4];
  } parts;
  for (int32_t done = 0; done < count; done += BLOCK) {
    const int32_t length = min_i32(BLOCK, count - done);
    const void* const numbers[] = {element_at(inputs[0], done, 8)};
    real_loop(length, parts.modulus, numbers, 0, NULL);
    imag_loop(length, parts.imag, numbers, 0, NULL);
    EXP.f32(length, parts.modulus, (const void*[]){parts.modulus}, 0, NULL);
    Cos_map.f32(length, parts.real, (const void*[]){parts.imag}, 0, NULL);
    Sin_map.f32(length, parts.imag, (const void*[]){parts.imag}, 0, NULL);
    for (int32_t i = 0; i < length; i += 4) {
      const v128_t modulus = wasm_v128_load(parts.modulus + i);
      const v128_t sine = wasm_v128_load(parts.imag + i);
      wasm_v128_store(parts.real + i, wasm_f32x4_mul(modulus, wasm_v128_load(parts.real + i)));
      wasm_v128_store(parts.imag + i, unless_zero(sine, wasm_f32x4_mul(modulus, sine)));
    }
    join_loop(length, element_at(out, done, 8), (const void*[]){parts.real, parts.imag}, 0, NULL);
  }
}
