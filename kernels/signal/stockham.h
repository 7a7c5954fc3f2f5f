// Four discrete Fourier transforms at once, one in each lane, by Stockham's mixed-radix algorithm.
#pragma once

#include "simd/simd.h"

typedef struct {
  float re;
  float im;
} Complex;

// Four complex numbers.
typedef struct {
  v128_t re;
  v128_t im;
} Lanes;

static inline Lanes lanes_add(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_add(a.re, b.re), wasm_f32x4_add(a.im, b.im)};
}
static inline Lanes lanes_sub(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_sub(a.re, b.re), wasm_f32x4_sub(a.im, b.im)};
}

static inline Lanes lanes_mul(Lanes a, Lanes b) {
  return (Lanes){nmadd(a.im, b.im, wasm_f32x4_mul(a.re, b.re)), madd(a.im, b.re, wasm_f32x4_mul(a.re, b.im))};
}

// a - i b, and a + i b.
static inline Lanes lanes_sub_i(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_add(a.re, b.im), wasm_f32x4_sub(a.im, b.re)};
}
static inline Lanes lanes_add_i(Lanes a, Lanes b) {
  return (Lanes){wasm_f32x4_sub(a.re, b.im), wasm_f32x4_add(a.im, b.re)};
}

// The transform of four points, in place.
static inline void butterfly_4(Lanes x[4]) {
  const Lanes even_sum = lanes_add(x[0], x[2]);
  const Lanes even_difference = lanes_sub(x[0], x[2]);
  const Lanes odd_sum = lanes_add(x[1], x[3]);
  const Lanes odd_difference = lanes_sub(x[1], x[3]);
  x[0] = lanes_add(even_sum, odd_sum);
  x[1] = lanes_sub_i(even_difference, odd_difference);
  x[2] = lanes_sub(even_sum, odd_sum);
  x[3] = lanes_add_i(even_difference, odd_difference);
}

// exp(-2 pi i k / n), rounded from float64, for k below n.
Complex unit_root(uint32_t k, uint32_t n);

// roots[k] = exp(-2 pi i k / n), for each k below n.
void fill_unit_roots(Complex* roots, int32_t n);

// Whether all prime factors of a length are small enough for `stockham`.
bool has_small_factors(int32_t length);

// Transforms `length` points, and returns the one of `x` and `spare` that then holds the result. `roots` are those of
// length * root_step.
Lanes* stockham(Lanes* x, Lanes* spare, int32_t length, const Complex* roots, int32_t root_step);
