// AleaNormal: the bits of tf.randomNormal with mean 0 and deviation 1, by Marsaglia's polar method.
//
// Two words make a point (x, y) in the square from -1 to 1. If s = x^2 + y^2 lies strictly between 0 and 1, the point
// gives two results: x and y times sqrt(-2 log(s) / s).
#include "base/host.h"
#include "kernels/random/alea.h"
#include "simd/simd_math_f64.h"

// What 1 in an int32 coordinate stands for. Scaling by a power of two changes no rounding.
#define UNIT 0x1p-31
// The low bits of a float64 that rounding to float32 drops.
#define DROPPED_BITS 29
// A bound on an estimate's error, in last places of a float64. It has half the relative error of LOG2_F64_TERMS,
// which makes under 2^15 places.
#define ERROR_PLACES (1 << 17)

// The points of a block that lie inside the circle.
typedef struct {
  int32_t coordinates[ALEA_BLOCK];  // x and y in turns
  double squares[ALEA_BLOCK / 2];   // s
} Points;

// Returns how many points it kept. A branch on that would often be mispredicted, so every point is stored, and the next
// overwrites one that lies outside.
static NOINLINE int32_t keep_inside_circle(Points* points, const uint32_t* words, int32_t count) {
  int32_t kept = 0;
  NO_UNROLL for (int32_t i = 0; i < count; i += 4) {
    const v128_t coordinates = wasm_v128_xor(wasm_v128_load(words + i), INTS(INT32_MIN));
    const __f64x2 first = (__f64x2)widen_i32(coordinates, 0) * (__f64x2)widen_i32(coordinates, 0);
    const __f64x2 second = (__f64x2)widen_i32(coordinates, 1) * (__f64x2)widen_i32(coordinates, 1);
    const v128_t sums =
        wasm_f64x2_add(wasm_i64x2_shuffle(first, second, 0, 2), wasm_i64x2_shuffle(first, second, 1, 3));
    const v128_t s = wasm_f64x2_mul(sums, DOUBLES(UNIT * UNIT));
    const uint32_t inside = wasm_i64x2_bitmask(wasm_f64x2_lt(s, DOUBLES(1)) & wasm_f64x2_ne(s, DOUBLES(0)));
    wasm_v128_store64_lane(&points->coordinates[2 * kept], coordinates, 0);
    wasm_v128_store64_lane(&points->squares[kept], s, 0);
    kept += (int32_t)(inside & 1);
    wasm_v128_store64_lane(&points->coordinates[2 * kept], coordinates, 1);
    wasm_v128_store64_lane(&points->squares[kept], s, 1);
    kept += (int32_t)(inside >> 1);
  }
  return kept;
}

// For a positive normal x, which is split into a power of two and a mantissa from sqrt(1/2) to sqrt(2).
ALWAYS_INLINE v128_t estimate_log2(v128_t x) {
  const v128_t exponent = wasm_i64x2_sub(x, DOUBLES(0x1.6a09e667f3bcdp-1)) & hoisted(wasm_i64x2_splat(-(1LL << 52)));
  const v128_t octaves = widen_i32(wasm_i32x4_shr(wasm_i32x4_shuffle(exponent, exponent, 1, 3, 1, 3), 20), 0);
  const v128_t mantissa = wasm_i64x2_sub(x, exponent);
  const v128_t one = DOUBLES(1);
  const v128_t ratio = wasm_f64x2_div(wasm_f64x2_sub(mantissa, one), wasm_f64x2_add(mantissa, one));
  return madd_f64(ratio, POLYNOMIAL_F64(wasm_f64x2_mul(ratio, ratio), LOG2_F64_TERMS), octaves);
}

// A mask of the estimates so near the middle between two float32 that the true result may round the other way.
ALWAYS_INLINE v128_t rounding_in_doubt(const v128_t estimates[2]) {
  const v128_t from_middle = wasm_i32x4_add(low_words(estimates), INTS(ERROR_PLACES - (1 << (DROPPED_BITS - 1))));
  return wasm_i32x4_eq(from_middle & INTS((1 << DROPPED_BITS) - 2 * ERROR_PLACES), INTS(0));
}

// Stores the results from `begin` on, four at a time. Returns where it stopped: at four with one in doubt, which is
// about one time in 500, or with fewer than four left.
static NOINLINE int32_t store_estimates(float* out, const Points* points, int32_t begin, int32_t count) {
  int32_t i = begin;
  NO_UNROLL for (const double* squares = points->squares + i / 2; i + 4 <= count; i += 4, squares += 2) {
    const v128_t s = wasm_v128_load(squares);
    const v128_t scaled_log = wasm_f64x2_mul(estimate_log2(s), DOUBLES(-2 * LN2_F64 * UNIT * UNIT));
    const v128_t factors = wasm_f64x2_sqrt(wasm_f64x2_div(scaled_log, s));
    const v128_t coordinates = wasm_v128_load(points->coordinates + i);
    const v128_t estimates[2] = {
        wasm_f64x2_mul(widen_i32(coordinates, 0), wasm_i64x2_shuffle(factors, factors, 0, 0)),
        wasm_f64x2_mul(widen_i32(coordinates, 1), wasm_i64x2_shuffle(factors, factors, 1, 1)),
    };
    wasm_v128_store(out + i, narrow_f64(estimates));
    if (UNLIKELY_ANY(rounding_in_doubt(estimates))) break;
  }
  return i;
}

// The same float64 steps as tfjs takes, with the same logarithm.
static float exact_result(const Points* points, int32_t index) {
  const double s = points->squares[index / 2];
  return (float)(points->coordinates[index] * UNIT * __builtin_sqrt(-2 * engine_log(s) / s));
}

static void store_results(float* out, const Points* points, int32_t count) {
  for (int32_t i = 0; i < count;) {
    i = store_estimates(out, points, i, count);
    NO_UNROLL for (const int32_t end = min_i32(i + 4, count); i < end; i++) out[i] = exact_result(points, i);
  }
}

static Status run(Op* op) {
  const Tensor* out = op_output(op, 0);
  Alea alea;
  TRY(alea_seed(op, &alea));
  uint32_t words[ALEA_BLOCK];
  Points points;
  for (int32_t done = 0; done < out->size;) {
    const int32_t left = out->size - done;
    // The circle covers pi / 4 of the square, so a third more words than results are nearly always enough.
    const int32_t word_count = round_up(min_i32(ALEA_BLOCK, left + left / 3), ALEA_GROUP);
    alea_next_words(&alea, words, word_count);
    const int32_t count = min_i32(left, 2 * keep_inside_circle(&points, words, word_count));
    store_results((float*)out->data + done, &points, count);
    done += count;
  }
  return OK;
}

KERNEL(AleaNormal, .inputs = {{"seed", I32}}, .attrs = {"shape"}, .prepare = alea_prepare, .run = run)
