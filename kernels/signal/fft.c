// FFT and IFFT along the last axis, in O(n log n) for every length. The inverse is conj(FFT(conj(x))) / n.
//
// The lanes hold the four interleaved quarters of one row where its length allows, and else four rows. A length with a
// large prime factor becomes a convolution, by Bluestein's algorithm.
#include "engines/copy/copy_plane.h"
#include "kernels/signal/stockham.h"
#include "runtime/kernel.h"

// Shorter rows have too little in each quarter.
#define MIN_QUARTERED_LENGTH 32

// What the real and imaginary parts are multiplied by on the way in and out.
typedef struct {
  float in_im;
  float out_re;
  float out_im;
} Scales;

static const Scales UNSCALED = {1, 1, 1};

typedef struct {
  const Complex* x;
  Complex* out;
  int32_t rows;
  int32_t length;
  Scales scales;

  int32_t points;  // of the transforms that are computed: `length`, or Bluestein's padded length
  Complex* roots;
  Lanes* quarter_twiddles;  // lane l of entry k is roots[l * k]
  Lanes* buffers;           // two for each thread
  int32_t buffer_size;

  Complex* chirp;           // exp(-pi i k^2 / length)
  Complex* chirp_spectrum;  // of the conjugate chirp, divided by `points`
  Complex* padded;          // a row for each thread
} Transform;

// Loads up to four points.
static inline Lanes load_points(const Complex* x, int32_t count) {
  const v128_t low = wasm_v128_load(x);
  const v128_t high = count > 2 ? wasm_v128_load(x + 2) : low;
  return (Lanes){wasm_i32x4_shuffle(low, high, 0, 2, 4, 6), wasm_i32x4_shuffle(low, high, 1, 3, 5, 7)};
}

static inline void store_points(Complex* out, Lanes x, int32_t count) {
  store_lanes(out, wasm_i32x4_shuffle(x.re, x.im, 0, 4, 1, 5), count > 1 ? 4 : 2);
  if (count > 2) store_lanes(out + 2, wasm_i32x4_shuffle(x.re, x.im, 2, 6, 3, 7), count > 3 ? 4 : 2);
}

static inline Lanes scaled_in(Lanes x, Scales scales) {
  return (Lanes){x.re, wasm_f32x4_mul(x.im, splat(scales.in_im))};
}

static inline Lanes scaled_out(Lanes x, Scales scales) {
  return (Lanes){wasm_f32x4_mul(x.re, splat(scales.out_re)), wasm_f32x4_mul(x.im, splat(scales.out_im))};
}

// Transforms the points 4 j + l in lane l, and joins the four results by a last radix-4 pass. `out` may be `x`.
static void transform_quartered(const Transform* t, Complex* out, const Complex* x, Scales scales, int thread) {
  const int32_t quarter = t->points / 4;
  Lanes* buffer = t->buffers + 2 * thread * t->buffer_size;
  NO_UNROLL for (int32_t j = 0; j < quarter; j++) buffer[j] = scaled_in(load_points(x + 4 * j, 4), scales);
  const Lanes* parts = stockham(buffer, buffer + t->buffer_size, quarter, t->roots, 4);
  const Lanes* twiddles = t->quarter_twiddles;
  for (int32_t next = 0; next < quarter; next += 4) {
    // The last four overlap those before them.
    const int32_t k = min_i32(next, quarter - 4);
    v128_t re[4];
    v128_t im[4];
    UNROLL for (int i = 0; i < 4; i++) {
      const Lanes part = lanes_mul(parts[k + i], twiddles[k + i]);
      re[i] = part.re;
      im[i] = part.im;
    }
    transpose_4x4(re);
    transpose_4x4(im);
    Lanes joined[4] = {{re[0], im[0]}, {re[1], im[1]}, {re[2], im[2]}, {re[3], im[3]}};
    butterfly_4(joined);
    UNROLL for (int i = 0; i < 4; i++) store_points(out + i * quarter + k, scaled_out(joined[i], scales), 4);
  }
}

static void quartered_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Transform* t = context;
  for (int32_t row = begin; row < end; row++) {
    transform_quartered(t, t->out + row * t->length, t->x + row * t->length, t->scales, thread);
  }
}

static void rows_by_four(const void* context, int32_t begin, int32_t end, int thread) {
  const Transform* t = context;
  const int32_t length = t->length;
  const Scales scales = t->scales;
  Lanes* buffer = t->buffers + 2 * thread * t->buffer_size;
  for (int32_t item = begin; item < end; item++) {
    // The last row stands in for those past it.
    int32_t offsets[4];
    UNROLL for (int i = 0; i < 4; i++) offsets[i] = min_i32(4 * item + i, t->rows - 1) * length;
    v128_t tile[4];
    for (int32_t j = 0; j < length; j += 2) {
      UNROLL for (int i = 0; i < 4; i++) tile[i] = wasm_v128_load(t->x + offsets[i] + j);
      transpose_4x4(tile);
      buffer[j] = scaled_in((Lanes){tile[0], tile[1]}, scales);
      buffer[j + 1] = scaled_in((Lanes){tile[2], tile[3]}, scales);
    }
    const Lanes* result = stockham(buffer, buffer + t->buffer_size, length, t->roots, 1);
    for (int32_t j = 0; j < length; j += 2) {
      UNROLL for (int i = 0; i < 2; i++) {
        const Lanes point = scaled_out(result[j + i], scales);
        tile[2 * i] = point.re;
        tile[2 * i + 1] = point.im;
      }
      transpose_4x4(tile);
      UNROLL for (int i = 0; i < 4; i++) store_lanes(t->out + offsets[i] + j, tile[i], j + 1 < length ? 4 : 2);
    }
  }
}

static NOINLINE void multiply_points(Complex* out, const Complex* a, const Complex* b, int32_t count, Scales scales) {
  for (; count > 0; count -= 4, out += 4, a += 4, b += 4) {
    store_points(out, scaled_out(lanes_mul(scaled_in(load_points(a, count), scales), load_points(b, count)), scales),
                 count);
  }
}

// As 2 j k = j^2 + k^2 - (k - j)^2, the transform is chirp * ((x * chirp) convolved with conj(chirp)).
static void bluestein_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Transform* t = context;
  const int32_t length = t->length;
  Complex* padded = t->padded + thread * t->points;
  for (int32_t row = begin; row < end; row++) {
    multiply_points(padded, t->x + row * length, t->chirp, length, (Scales){t->scales.in_im, 1, 1});
    fill_elements(padded + length, &(Complex){0, 0}, sizeof(Complex), t->points - length);
    transform_quartered(t, padded, padded, UNSCALED, thread);
    multiply_points(padded, padded, t->chirp_spectrum, t->points, UNSCALED);
    transform_quartered(t, padded, padded, (Scales){-1, 1, -1}, thread);
    multiply_points(t->out + row * length, padded, t->chirp, length, (Scales){1, t->scales.out_re, t->scales.out_im});
  }
}

// The least 4, 5 or 6 times a power of two that holds the convolution.
static int32_t padded_length(int32_t length) {
  int32_t power = 4;
  while (3 * power < length) power *= 2;
  return power * (2 * power >= length ? 4 : 5 * power >= 2 * length ? 5 : 6);
}

static Status plan_bluestein(Op* op, Transform* t) {
  SCRATCH(op->scratch, t->chirp, t->length);
  SCRATCH(op->scratch, t->chirp_spectrum, t->points);
  SCRATCH(op->scratch, t->padded, (double)t->points * (t->rows > 1 ? parallel_threads() : 1));
  fill_elements(t->chirp_spectrum, &(Complex){0, 0}, sizeof(Complex), t->points);
  const int32_t period = 2 * t->length;
  for (int32_t k = 0, square = 0; k < t->length; square = (square + 2 * k + 1) % period, k++) {
    const Complex chirp = unit_root(square, period);
    t->chirp[k] = chirp;
    t->chirp_spectrum[k] = t->chirp_spectrum[k ? t->points - k : 0] = (Complex){chirp.re, -chirp.im};
  }
  const float scale = 1 / (float)t->points;
  transform_quartered(t, t->chirp_spectrum, t->chirp_spectrum, (Scales){1, scale, scale}, 0);
  return OK;
}

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  ENSURE(x->shape.rank > 0, "input must not be a scalar");
  return op_declare_output(op, C64, x->shape);
}

static Status run(Op* op, bool inverse) {
  const Tensor* x = op_input(op, 0);
  const int32_t length = x->shape.dims[x->shape.rank - 1];
  const bool direct = has_small_factors(length);
  Transform t = {
      .x = x->data,
      .out = op_output(op, 0)->data,
      .rows = x->size / length,
      .length = length,
      .scales = inverse ? (Scales){-1, 1 / (float)length, -1 / (float)length} : UNSCALED,
      .points = direct ? length : padded_length(length),
  };
  const bool quartered = t.points % 4 == 0 && t.points >= MIN_QUARTERED_LENGTH;
  const int32_t items = quartered ? t.rows : divide_up(t.rows, 4);
  const int32_t lane_points = quartered ? t.points / 4 : t.points;
  // The margin takes an odd length's extra point, and keeps the two buffers in different cache sets.
  t.buffer_size = lane_points + 6;
  SCRATCH(op->scratch, t.buffers, 2.0 * t.buffer_size * (items > 1 ? parallel_threads() : 1));
  SCRATCH(op->scratch, t.roots, t.points);
  fill_unit_roots(t.roots, t.points);
  if (quartered) {
    SCRATCH(op->scratch, t.quarter_twiddles, lane_points);
    for (int32_t k = 0; k < lane_points; k++) {
      const Complex roots[4] = {t.roots[0], t.roots[k], t.roots[2 * k], t.roots[3 * k]};
      t.quarter_twiddles[k] = load_points(roots, 4);
    }
  }
  if (!direct) TRY(plan_bluestein(op, &t));
  Task* task = !direct ? bluestein_rows : quartered ? quartered_rows : rows_by_four;
  parallel_for(items, (direct ? 30 : 70) * (float)lane_points, task, &t);
  return OK;
}

static Status run_forward(Op* op) { return run(op, false); }
static Status run_inverse(Op* op) { return run(op, true); }

KERNEL(FFT, .inputs = {{"input", C64}}, .prepare = prepare, .run = run_forward)
KERNEL(IFFT, .inputs = {{"input", C64}}, .prepare = prepare, .run = run_inverse)
