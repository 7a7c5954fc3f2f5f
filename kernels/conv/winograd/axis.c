#include "kernels/conv/winograd/axis.h"

#include "engines/copy/copy_plane.h"
#include "simd/simd.h"

#define MAX_PAIRS 3

// The p of each pair. For two pairs, 5/8 and 3/2 give a third of the error of the usual 1 and 2. All their powers
// are exact in float32.
static const float PAIRS[MAX_PAIRS + 1][MAX_PAIRS] = {{0}, {0.625F}, {0.625F, 1.5F}, {0.5F, 1, 2}};

#define POINTS_OF(pairs) ((pairs) ? 2 * (pairs) + 2 : 1)
// The place of +p, which -p follows.
#define PLUS(pair) ((pair) ? 2 * (pair) + 2 : 1)

// A constant that stays in a register, where LLVM would build it again at each use.
ALWAYS_INLINE v128_t held(float value) {
  v128_t vector = splat(value);
  IN_ORDER(vector);
  return vector;
}

// A coefficient of the product of (t - p²) over all pairs but `skipped`.
ALWAYS_INLINE float coefficient(int pairs, int skipped, int power) {
  float product[MAX_PAIRS + 1] = {1};
  UNROLL for (int j = 0; j < pairs; j++) {
    const float p = PAIRS[pairs][j];
    UNROLL for (int i = MAX_PAIRS; i >= 0; i--) {
      if (j != skipped) product[i] = (i > 0 ? product[i - 1] : 0) - p * p * product[i];
    }
  }
  return product[power];
}

// d[0] * c[0] + d[2] * c[1] + ... + d[2 * degree]
ALWAYS_INLINE v128_t every_other(const v128_t* d, const v128_t* c, int degree) {
  v128_t sum = d[2 * degree];
  UNROLL for (int i = 0; i < degree; i++) sum = madd(d[2 * i], c[i], sum);
  return sum;
}

// One pointer steps from point to point, since there are too few registers for one each.
ALWAYS_INLINE void store_points(float* to, int32_t stride, const v128_t* values, int count) {
  UNROLL for (int i = 0; i < count; i++, to += stride) {
    IN_ORDER(to);
    wasm_v128_store(to, values[i]);
  }
}

ALWAYS_INLINE void transform_input(int pairs, int stride, const float* const* sources, float* to, const Runs* given) {
  const Runs runs = *given;
  const int points = stride == 2 ? MAX_POINTS : POINTS_OF(pairs);
  const float* from[MAX_POINTS];
  v128_t p[MAX_PAIRS];
  v128_t all[MAX_PAIRS];
  v128_t others[MAX_PAIRS][MAX_PAIRS];
  UNROLL for (int i = 0; i < points; i++) from[i] = sources[i];
  UNROLL for (int j = 0; j < pairs; j++) {
    p[j] = held(PAIRS[pairs][j]);
    all[j] = held(coefficient(pairs, -1, j));
    UNROLL for (int i = 0; i < pairs - 1; i++) others[j][i] = held(coefficient(pairs, j, i));
  }
  // The filter has been divided for two pairs. These undo the second one's share, at 0 and at ±p0.
  const float second = PAIRS[2][1] * PAIRS[2][1];
  const v128_t undo[2] = {pairs == 1 ? held(-second) : splat(1),
                          pairs == 1 ? held(PAIRS[2][0] * PAIRS[2][0] - second) : splat(1)};
  int32_t at = 0;
  NO_UNROLL for (int32_t left = runs.repeats; left > 0; left--, at += runs.from_step, to += runs.to_step) {
    float* write = to;
    NO_UNROLL for (int32_t c = at; c < at + runs.count; c += 4, write += 4) {
      v128_t d[MAX_POINTS];
      v128_t v[MAX_POINTS];
      UNROLL for (int i = 0; i < points; i++) {
        const v128_t value = wasm_v128_load(from[i] + c);
        if (i % stride == 0) d[i / stride] = value;
        if (i % stride == 1) v[i == 1 ? LAST_TAP_POINT : POINTS_OF(pairs) - 1 + i / 2] = value;
      }
      v[0] = every_other(d, all, pairs);
      if (pairs && stride == 1) v[LAST_TAP_POINT] = every_other(d + 1, all, pairs);
      UNROLL for (int j = 0; j < pairs; j++) {
        const v128_t even = every_other(d + 2, others[j], pairs - 1);
        const v128_t odd = every_other(d + 1, others[j], pairs - 1);
        v[PLUS(j)] = madd(odd, p[j], even);
        v[PLUS(j) + 1] = nmadd(odd, p[j], even);
      }
      UNROLL for (int i = 0; i < 3 * (pairs == 1); i++) v[i] = wasm_f32x4_mul(v[i], undo[i > 0]);
      store_points(write, runs.to_stride, v, points);
    }
  }
}

ALWAYS_INLINE void outputs_of(int pairs, int stride, int outputs, v128_t powers[][MAX_PAIRS], const float* from,
                              int32_t from_stride, v128_t* y) {
  v128_t m[MAX_POINTS];
  UNROLL for (int i = 0; i < (stride == 2 ? MAX_POINTS : POINTS_OF(pairs)); i++, from += from_stride) {
    IN_ORDER(from);
    m[i] = wasm_v128_load(from);
  }
  y[0] = stride == 2 ? wasm_f32x4_add(m[0], m[LAST_TAP_POINT]) : m[0];
  UNROLL for (int j = 0; j < pairs; j++) {
    const v128_t parts[2] = {wasm_f32x4_add(m[PLUS(j)], m[PLUS(j) + 1]), wasm_f32x4_sub(m[PLUS(j)], m[PLUS(j) + 1])};
    y[0] = wasm_f32x4_add(y[0], parts[0]);
    UNROLL for (int i = 1; i < outputs; i++) {
      const bool starts_empty = stride == 1 && i < outputs - 1;
      if (j == 0 && !starts_empty) y[i] = m[stride == 2 ? POINTS_OF(pairs) - 1 + i : LAST_TAP_POINT];
      y[i] =
          j == 0 && starts_empty ? wasm_f32x4_mul(parts[i % 2], powers[i][j]) : madd(parts[i % 2], powers[i][j], y[i]);
    }
  }
}

ALWAYS_INLINE bool transform_output(int pairs, int stride, int outputs, const float* from, float* to, const Runs* given,
                                    const Finish* finish) {
  const Runs runs = *given;
  v128_t powers[MAX_POINTS][MAX_PAIRS];
  v128_t y[MAX_POINTS];
  UNROLL for (int j = 0; j < pairs; j++) {
    float power = 1;
    UNROLL for (int i = 1; i < outputs; i++) powers[i][j] = held(power *= PAIRS[pairs][j]);
  }
  if (finish) {
    const float* bias = finish->bias;
    const v128_t low = splat(finish->low);
    const v128_t high = splat(finish->high);
    NO_UNROLL for (int32_t left = runs.repeats; left > 0; left--, from += runs.from_step, to += runs.to_step) {
      NO_UNROLL for (int32_t c = 0; c < runs.count; c += 4) {
        outputs_of(pairs, stride, outputs, powers, from + c, runs.from_stride, y);
        const v128_t offset = wasm_v128_load(bias + c);
        UNROLL for (int i = 0; i < outputs; i++) y[i] = clamp_f32(wasm_f32x4_add(y[i], offset), low, high);
        store_points(to + c, runs.to_stride, y, outputs);
      }
    }
    return true;
  }
  // As unsigned integers without their sign, floats are in order of size, and NaN comes last.
  v128_t largest = splat(0);
  NO_UNROLL for (int32_t left = runs.repeats; left > 0; left--, from += runs.from_step, to += runs.to_step) {
    NO_UNROLL for (int32_t c = 0; c < runs.count; c += 4) {
      outputs_of(pairs, stride, outputs, powers, from + c, runs.from_stride, y);
      store_points(to + c, runs.to_stride, y, outputs);
      // With a stride of 1, every point enters the first output or the last.
      v128_t witness = wasm_f32x4_add(y[0], y[outputs - 1]);
      if (stride == 2) witness = wasm_f32x4_add(witness, wasm_f32x4_add(y[1], y[2]));
      largest = wasm_u32x4_max(largest, wasm_i32x4_add(witness, witness));
    }
  }
  return wasm_i32x4_all_true(wasm_u32x4_lt(largest, wasm_i32x4_shl(splat(1e33F), 1)));
}

// The outputs' polynomial at each point, for two pairs.
ALWAYS_INLINE void transform_slopes(int stride, int outputs, const float* const* sources, float* to,
                                    const Runs* given) {
  const Runs runs = *given;
  const v128_t p[2] = {held(PAIRS[2][0]), held(PAIRS[2][1])};
  const v128_t squares[2] = {wasm_f32x4_mul(p[0], p[0]), wasm_f32x4_mul(p[1], p[1])};
  const float* from[4];
  UNROLL for (int i = 0; i < outputs; i++) from[i] = sources[i];
  NO_UNROLL for (int32_t run = 0; run < runs.repeats; run++) {
    NO_UNROLL for (int32_t c = 0; c < runs.count; c += 4) {
      v128_t y[4];
      v128_t v[MAX_POINTS];
      UNROLL for (int i = 0; i < outputs; i++) y[i] = v[POINTS_OF(2) - 1 + i] =
          wasm_v128_load(from[i] + run * runs.from_step + c);
      v[0] = y[0];
      v[LAST_TAP_POINT] = y[stride == 2 ? 0 : outputs - 1];
      UNROLL for (int j = 0; j < 2; j++) {
        const v128_t even = outputs == 4 ? madd(y[2], squares[j], y[0]) : y[0];
        const v128_t odd = outputs == 4 ? madd(y[3], squares[j], y[1]) : y[1];
        v[PLUS(j)] = madd(odd, p[j], even);
        v[PLUS(j) + 1] = nmadd(odd, p[j], even);
      }
      store_points(to + run * runs.to_step + c, runs.to_stride, v, stride == 2 ? MAX_POINTS : POINTS_OF(2));
    }
  }
}

#define INPUT_TRANSFORM(name, pairs, stride)                                \
  static void name(const float* const* from, float* to, const Runs* runs) { \
    transform_input(pairs, stride, from, to, runs);                         \
  }

#define OUTPUT_TRANSFORM(name, pairs, stride, outputs)                                     \
  static bool name(const float* from, float* to, const Runs* runs, const Finish* finish) { \
    return transform_output(pairs, stride, outputs, from, to, runs, finish);               \
  }

static void input_1(const float* const* from, float* to, const Runs* runs) {
  const size_t bytes = round_up(runs->count, 4) * sizeof(float);
  if (bytes) copy_spaced(to, 4 * runs->to_step, from[0], 4 * runs->from_step, runs->repeats, bytes);
}

INPUT_TRANSFORM(input_4, 1, 1)
INPUT_TRANSFORM(input_6, 2, 1)
INPUT_TRANSFORM(input_8, 3, 1)
INPUT_TRANSFORM(input_9, 2, 2)
OUTPUT_TRANSFORM(output_1_of_1, 0, 1, 1)
OUTPUT_TRANSFORM(output_2_of_4, 1, 1, 2)
OUTPUT_TRANSFORM(output_2_of_6, 2, 1, 2)
OUTPUT_TRANSFORM(output_3_of_6, 2, 1, 3)
OUTPUT_TRANSFORM(output_4_of_6, 2, 1, 4)
OUTPUT_TRANSFORM(output_2_of_8, 3, 1, 2)
OUTPUT_TRANSFORM(output_4_of_9, 2, 2, 4)

#define SLOPE_TRANSFORM(name, stride, outputs)                              \
  static void name(const float* const* from, float* to, const Runs* runs) { \
    transform_slopes(stride, outputs, from, to, runs);                      \
  }

SLOPE_TRANSFORM(slopes_2_to_6, 1, 2)
SLOPE_TRANSFORM(slopes_4_to_6, 1, 4)
SLOPE_TRANSFORM(slopes_4_to_9, 2, 4)

const WinogradAxis WINOGRAD_AXES[] = {
    // taps, stride, outputs, points, matrices
    {1, 1, 1, 1, 1, input_1, output_1_of_1, input_1},       {3, 1, 2, 4, 6, input_4, output_2_of_4, NULL},
    {3, 1, 4, 6, 6, input_6, output_4_of_6, slopes_4_to_6}, {3, 2, 4, 9, 6, input_9, output_4_of_9, slopes_4_to_9},
    {4, 1, 3, 6, 6, input_6, output_3_of_6, NULL},          {5, 1, 2, 6, 6, input_6, output_2_of_6, slopes_2_to_6},
    {7, 1, 2, 8, 8, input_8, output_2_of_8, NULL},
};

static double place_of(int32_t pairs, int32_t point) {
  const float p = point == 0 ? 0 : PAIRS[pairs][max_i32(0, point / 2 - 1)];
  return (point < LAST_TAP_POINT) == point % 2 ? p : -p;
}

// The filter's polynomial at a point, divided as in Lagrange's formula.
void winograd_tap_factors(const WinogradAxis* axis, float factors[][MAX_TAPS]) {
  const int32_t pairs = (axis->matrices - 1) / 2;
  for (int32_t matrix = 0; matrix < axis->matrices; matrix++) {
    const double at = place_of(pairs, matrix);
    double factor = 1;
    for (int32_t other = 0; other < axis->matrices && matrix != LAST_TAP_POINT; other++) {
      if (other != matrix && other != LAST_TAP_POINT) factor /= at - place_of(pairs, other);
    }
    NO_UNROLL for (int32_t tap = 0; tap < axis->taps; tap++) {
      const bool counts = matrix == LAST_TAP_POINT ? tap == axis->taps - axis->stride : tap % axis->stride == 0;
      factors[matrix][tap] = counts ? (float)factor : 0;
      if (counts) factor *= at;
    }
  }
}
