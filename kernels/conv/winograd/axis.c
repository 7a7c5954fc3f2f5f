#include "kernels/conv/winograd/axis.h"

#include "simd/simd.h"

// The p of each pair. For two pairs, 5/8 and 3/2 give a third of the error of the usual 1 and 2. All their powers
// are exact in float32.
static const double PAIRS[MAX_PAIRS + 1][MAX_PAIRS] = {{0}, {1}, {0.625, 1.5}, {0.5, 1, 2}};

// Points are ordered 0, +p0, -p0, +p1, -p1, ..., infinity. With no pairs there is one point, and nothing to do.
#define POINTS_OF(pairs) ((pairs) ? 2 * (pairs) + 2 : 1)

// d[0] * c[0] + d[2] * c[1] + ... + d[2 * degree]
ALWAYS_INLINE v128_t every_other(const v128_t* d, const v128_t* c, int degree) {
  v128_t sum = d[2 * degree];
  UNROLL for (int i = 0; i < degree; i++) sum = madd(d[2 * i], c[i], sum);
  return sum;
}

ALWAYS_INLINE void transform_input(int pairs, const WinogradAxis* axis, const float* const* sources, float* to,
                                   int32_t to_stride, int32_t count) {
  const float* from[MAX_POINTS];
  v128_t p[MAX_PAIRS];
  v128_t all[MAX_PAIRS];
  v128_t others[MAX_PAIRS][MAX_PAIRS];
  UNROLL for (int i = 0; i < POINTS_OF(pairs); i++) from[i] = sources[i];
  UNROLL for (int j = 0; j < pairs; j++) {
    p[j] = splat(axis->powers[1][j]);
    all[j] = splat(axis->products[MAX_PAIRS][j]);
    UNROLL for (int i = 0; i < pairs - 1; i++) others[j][i] = splat(axis->products[j][i]);
  }
  NO_UNROLL for (int32_t c = 0; c < count; c += 4) {
    v128_t d[MAX_POINTS];
    UNROLL for (int i = 0; i < POINTS_OF(pairs); i++) d[i] = wasm_v128_load(from[i] + c);
    wasm_v128_store(to + c, every_other(d, all, pairs));
    UNROLL for (int j = 0; j < pairs; j++) {
      const v128_t even = every_other(d + 2, others[j], pairs - 1);
      const v128_t odd = every_other(d + 1, others[j], pairs - 1);
      wasm_v128_store(to + (2 * j + 1) * to_stride + c, madd(odd, p[j], even));
      wasm_v128_store(to + (2 * j + 2) * to_stride + c, nmadd(odd, p[j], even));
    }
    if (pairs) wasm_v128_store(to + (2 * pairs + 1) * to_stride + c, every_other(d + 1, all, pairs));
  }
}

ALWAYS_INLINE void outputs_of(int pairs, int outputs, v128_t powers[][MAX_PAIRS], const float* from, int32_t stride,
                              v128_t* y) {
  y[0] = wasm_v128_load(from);
  UNROLL for (int j = 0; j < pairs; j++) {
    const v128_t plus = wasm_v128_load(from + (2 * j + 1) * stride);
    const v128_t minus = wasm_v128_load(from + (2 * j + 2) * stride);
    const v128_t parts[2] = {wasm_f32x4_add(plus, minus), wasm_f32x4_sub(plus, minus)};
    y[0] = wasm_f32x4_add(y[0], parts[0]);
    UNROLL for (int i = 1; i < outputs; i++) {
      if (j == 0 && i == outputs - 1) y[i] = wasm_v128_load(from + (2 * pairs + 1) * stride);
      y[i] = j == 0 && i < outputs - 1 ? wasm_f32x4_mul(parts[i % 2], powers[i][j])
                                       : madd(parts[i % 2], powers[i][j], y[i]);
    }
  }
}

ALWAYS_INLINE bool transform_output(int pairs, int outputs, const WinogradAxis* axis, const float* from, int32_t stride,
                                    float* const* targets, int32_t count, const Finish* finish) {
  float* to[MAX_POINTS];
  v128_t powers[MAX_POINTS][MAX_PAIRS];
  v128_t y[MAX_POINTS];
  UNROLL for (int i = 0; i < outputs; i++) {
    to[i] = targets[i];
    UNROLL for (int j = 0; j < pairs; j++) powers[i][j] = splat(axis->powers[i][j]);
  }
  if (!finish) {
    NO_UNROLL for (int32_t c = 0; c < count; c += 4) {
      outputs_of(pairs, outputs, powers, from + c, stride, y);
      UNROLL for (int i = 0; i < outputs; i++) wasm_v128_store(to[i] + c, y[i]);
    }
    return true;
  }
  // Every point enters the first output or the last, so this sum is finite only if all are.
  v128_t witness = splat(0);
  NO_UNROLL for (int32_t c = 0; c < count; c += 4) {
    outputs_of(pairs, outputs, powers, from + c, stride, y);
    witness = wasm_f32x4_add(witness, wasm_f32x4_add(y[0], y[outputs - 1]));
    const v128_t bias = wasm_v128_load(finish->bias + c);
    UNROLL for (int i = 0; i < outputs; i++) {
      y[i] = clamp_f32(wasm_f32x4_add(y[i], bias), splat(finish->low), splat(finish->high));
    }
    if (c + 4 <= count) {
      UNROLL for (int i = 0; i < outputs; i++) wasm_v128_store(to[i] + c, y[i]);
    } else {
      UNROLL for (int i = 0; i < outputs; i++) store_lanes(to[i] + c, y[i], count - c);
    }
  }
  return wasm_i32x4_all_true(wasm_f32x4_lt(wasm_f32x4_abs(witness), splat(__builtin_inff())));
}

#define INPUT_TRANSFORM(pairs)                                                                                \
  static void input_##pairs(const WinogradAxis* axis, const float* const* from, float* to, int32_t to_stride, \
                            int32_t count) {                                                                  \
    transform_input(pairs, axis, from, to, to_stride, count);                                                 \
  }

#define OUTPUT_TRANSFORM(pairs, outputs)                                                              \
  static bool output_##pairs##_##outputs(const WinogradAxis* axis, const float* from, int32_t stride, \
                                         float* const* to, int32_t count, const Finish* finish) {     \
    return transform_output(pairs, outputs, axis, from, stride, to, count, finish);                   \
  }

INPUT_TRANSFORM(0)
INPUT_TRANSFORM(1)
INPUT_TRANSFORM(2)
INPUT_TRANSFORM(3)
OUTPUT_TRANSFORM(0, 1)
OUTPUT_TRANSFORM(1, 2)
OUTPUT_TRANSFORM(2, 2)
OUTPUT_TRANSFORM(2, 4)
OUTPUT_TRANSFORM(3, 2)

typedef struct {
  int32_t taps;
  int32_t points;
  InputTransform* input;
  OutputTransform* output;
} Variant;

static const Variant* find_variant(int32_t taps, int32_t points) {
  static const Variant VARIANTS[] = {
      {1, 1, input_0, output_0_1}, {3, 4, input_1, output_1_2}, {3, 6, input_2, output_2_4},
      {5, 6, input_2, output_2_2}, {7, 8, input_3, output_3_2},
  };
  for (size_t i = 0; i < sizeof VARIANTS / sizeof *VARIANTS; i++) {
    if (VARIANTS[i].taps == taps && VARIANTS[i].points == points) return &VARIANTS[i];
  }
  return NULL;
}

int32_t winograd_outputs(int32_t taps, int32_t points) { return find_variant(taps, points) ? points - taps + 1 : 0; }

static void multiply_out(float* coefficients, const double* p, int32_t pairs, int32_t skipped) {
  double product[MAX_PAIRS + 1] = {1};
  for (int32_t j = 0; j < pairs; j++) {
    if (j == skipped) continue;
    for (int32_t i = MAX_PAIRS; i >= 0; i--) product[i] = (i > 0 ? product[i - 1] : 0) - p[j] * p[j] * product[i];
  }
  for (int32_t i = 0; i < MAX_PAIRS; i++) coefficients[i] = (float)product[i];
}

void winograd_axis_init(WinogradAxis* axis, int32_t taps, int32_t points) {
  const Variant* variant = find_variant(taps, points);
  const int32_t pairs = (points - 1) / 2;
  const double* p = PAIRS[pairs];
  *axis = (WinogradAxis){.taps = taps,
                         .outputs = points - taps + 1,
                         .points = points,
                         .transform_input = variant->input,
                         .transform_output = variant->output};
  double at[MAX_POINTS] = {0};
  for (int32_t j = 0; j < pairs; j++) {
    at[2 * j + 1] = p[j];
    at[2 * j + 2] = -p[j];
    multiply_out(axis->products[j], p, pairs, j);
    for (int32_t i = 0; i < axis->outputs; i++) axis->powers[i][j] = i == 0 ? 1 : axis->powers[i - 1][j] * (float)p[j];
  }
  multiply_out(axis->products[MAX_PAIRS], p, pairs, -1);

  // The filter's polynomial at each point, divided as in Lagrange's formula. At infinity it is the last tap.
  for (int32_t i = 0; i < points - 1; i++) {
    double factor = 1;
    for (int32_t k = 0; k < points - 1; k++) factor /= k == i ? 1 : at[i] - at[k];
    for (int32_t t = 0; t < taps; t++, factor *= at[i]) axis->filter[i][t] = (float)factor;
  }
  axis->filter[points - 1][taps - 1] = 1;
}

ALWAYS_INLINE void combine_taps(int taps, const float* coefficients, const float* from, int32_t from_stride, float* to,
                                int32_t count) {
  v128_t factors[MAX_TAPS];
  UNROLL for (int t = 0; t < taps; t++) factors[t] = splat(coefficients[t]);
  NO_UNROLL for (int32_t c = 0; c < count; c += 8) {
    UNROLL for (int half = 0; half < 8; half += 4) {
      v128_t sum = wasm_f32x4_mul(factors[0], wasm_v128_load(from + c + half));
      UNROLL for (int t = 1; t < taps; t++) sum =
          madd(factors[t], wasm_v128_load(from + t * from_stride + c + half), sum);
      wasm_v128_store(to + c + half, sum);
    }
  }
}

void winograd_transform_filter(const WinogradAxis* axis, const float* from, int32_t from_stride, float* to,
                               int32_t to_stride, int32_t count) {
  for (int32_t i = 0; i < axis->points; i++) {
    float* point = to + i * to_stride;
    if (axis->taps == 1) combine_taps(1, axis->filter[i], from, from_stride, point, count);
    if (axis->taps == 3) combine_taps(3, axis->filter[i], from, from_stride, point, count);
    if (axis->taps == 5) combine_taps(5, axis->filter[i], from, from_stride, point, count);
    if (axis->taps == 7) combine_taps(7, axis->filter[i], from, from_stride, point, count);
  }
}
