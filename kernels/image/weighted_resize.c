// ResizeBicubic, and the gradients of all three resizes. Each pixel of the result is a weighted sum, taken down the
// rows and then along them. A resize is linear, so its gradient has the same weights, transposed.
#include "engines/copy/copy.h"
#include "kernels/common/sideways.h"
#include "kernels/image/resize.h"
#include "simd/simd.h"

#define MAX_TAPS 4
// TensorFlow reads its cubic from a table, and so rounds a position to this part of a pixel.
#define CUBIC_STEPS 1024

typedef struct {
  int32_t offset;  // into the source, in elements
  float weight;
} Term;

// Element i of an axis of the result has the terms from starts[i] to starts[i + 1].
typedef struct {
  int32_t* starts;
  Term* terms;
} Weights;

// One axis of the forward op.
typedef struct {
  AxisMap map;
  Sampling sampling;
  int32_t in;
  int32_t out;
} ResizeAxis;

// Keys's cubic convolution. With half-pixel centres its parameter is -0.5, and the taps inside the image share all the
// weight. Without them it is -0.75, and the edge repeats.
static int32_t cubic_taps(const ResizeAxis* axis, int32_t i, int32_t stride, Term taps[MAX_TAPS]) {
  const bool centred = axis->map.shift > 0;
  const float a = centred ? -0.5F : -0.75F;
  const AxisMap map = {axis->map.shift, axis->map.step, -axis->map.shift, axis->map.in_float32};
  const double position = axis_position(&map, i);
  const double whole = __builtin_floor(position);
  const float fraction = (float)__builtin_rint((position - whole) * CUBIC_STEPS) / CUBIC_STEPS;
  int32_t count = 0;
  float sum = 0;
  for (int32_t k = -1; k <= 2; k++) {
    const int32_t index = (int32_t)whole + k;
    if (centred && (index < 0 || index >= axis->in)) continue;
    const float x = __builtin_fabsf((float)k - fraction);
    const float weight = x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
    taps[count++] = (Term){clamp_i32(index, 0, axis->in - 1) * stride, weight};
    sum += weight;
  }
  for (int32_t k = 0; centred && k < count; k++) taps[k].weight /= sum;
  return count;
}

// Lists the input pixels that each output reads, `stride` elements apart.
NOINLINE static Status list_taps(const Op* op, ResizeAxis axis, int32_t stride, Weights* weights) {
  const bool cubic = resize_method(op) == BICUBIC_METHOD;
  SCRATCH(op->scratch, weights->starts, axis.out + 1.0);
  SCRATCH(op->scratch, weights->terms, (cubic ? MAX_TAPS : 2.0) * axis.out);
  int32_t count = 0;
  for (int32_t i = 0; i < axis.out; i++) {
    Term* taps = weights->terms + (weights->starts[i] = count);
    if (cubic) {
      count += cubic_taps(&axis, i, stride, taps);
      continue;
    }
    const Tap tap = tap_at(axis_position(&axis.map, i), axis.in, axis.sampling);
    taps[0] = (Term){tap.low * stride, 1 - tap.fraction};
    taps[1] = (Term){tap.high * stride, tap.fraction};
    count += 1 + tap.high - tap.low;
  }
  weights->starts[axis.out] = count;
  return OK;
}

// Lists the outputs that read each input pixel, by a counting sort of the taps.
NOINLINE static Status list_readers(const Op* op, ResizeAxis axis, int32_t stride, Weights* weights) {
  Weights taps;
  TRY(list_taps(op, axis, 1, &taps));
  const int32_t count = taps.starts[axis.out];
  SCRATCH(op->scratch, weights->starts, axis.in + 2.0);
  SCRATCH(op->scratch, weights->terms, count);
  int32_t* starts = weights->starts;
  FILL_ZEROS(starts, axis.in + 2);
  for (int32_t k = 0; k < count; k++) starts[taps.terms[k].offset + 2]++;
  for (int32_t i = 2; i < axis.in + 2; i++) starts[i] += starts[i - 1];
  for (int32_t i = 0, k = 0; k < count; k++) {
    i += k == taps.starts[i + 1];
    weights->terms[starts[taps.terms[k].offset + 1]++] = (Term){i * stride, taps.terms[k].weight};
  }
  return OK;
}

// out[c] is the sum of weight * x[offset + c] over the terms of element i.
ALWAYS_INLINE void sum_terms(float* out, const float* x, const Weights* axis, int32_t i, int32_t count) {
  const Term* begin = axis->terms + axis->starts[i];
  const Term* end = axis->terms + axis->starts[i + 1];
  for (; count >= 16; count -= 16, x += 16, out += 16) {
    v128_t sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    NO_UNROLL for (const Term* term = begin; term < end; term++) {
      const v128_t weight = splat(term->weight);
      UNROLL for (int k = 0; k < 4; k++) sums[k] = madd(wasm_v128_load(x + term->offset + 4 * k), weight, sums[k]);
    }
    UNROLL for (int k = 0; k < 4; k++) wasm_v128_store(out + 4 * k, sums[k]);
  }
  for (; count > 0; count -= 4, x += 4, out += 4) {
    v128_t sum = splat(0);
    NO_UNROLL for (const Term* term = begin; term < end; term++) {
      sum = madd(wasm_v128_load(x + term->offset), splat(term->weight), sum);
    }
    store_lanes(out, sum, count);
  }
}

typedef struct {
  const Tensor* from;
  const Tensor* to;
  Weights rows;
  Weights columns;
  float* summed_rows;  // one row of the source's length for each thread
} Job;

NOINLINE static void sum_row(const Job* job, int32_t row, float* summed) {
  const int32_t* dims = job->to->shape.dims;
  const int32_t width = dims[2];
  const int32_t channels = dims[3];
  const int32_t from_length = job->from->shape.dims[2] * channels;
  const float* from = (const float*)job->from->data + row / dims[1] * job->from->shape.dims[1] * from_length;
  float* to = (float*)job->to->data + row * width * channels;
  sum_terms(summed, from, &job->rows, row % dims[1], from_length);
  const Weights columns = job->columns;
  for (int32_t x = 0; x < width; x++) sum_terms(to + x * channels, summed, &columns, x, channels);
}

static void sum_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  float* summed = job->summed_rows + (size_t)thread * job->from->shape.dims[2] * job->from->shape.dims[3];
  for (int32_t row = begin; row < end; row++) sum_row(job, row, summed);
}

static Status prepare_gradient(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  TRY(op_expect_rank(op, 1, 4));
  const Shape* images = &op_input(op, 0)->shape;
  const Shape* dy = &op_input(op, 1)->shape;
  ENSURE(dy->dims[0] == images->dims[0] && dy->dims[3] == images->dims[3],
         "dy has shape %s, but must have the batch and the channels of images, %s", shape_text(dy), shape_text(images));
  TRY(expect_images(op, dy));
  return op_declare_output(op, F32, *images);
}

// A gradient's source is its second input, dy.
static Status sum_weighted(Op* op) {
  const bool transposed = op->input_count == 2;
  Job job = {.from = op_input(op, transposed), .to = op_output(op, 0)};
  if (job.from->size == 0) {
    zero_tensor(job.to);
    return OK;
  }
  const Shape* in = transposed ? &job.to->shape : &job.from->shape;
  const Shape* out = transposed ? &job.from->shape : &job.to->shape;
  const Resampling how = resize_sampling(op, in, out, resize_method(op) == BILINEAR_METHOD);
  const ResizeAxis rows = {how.whole.rows, how.sampling, in->dims[1], out->dims[1]};
  const ResizeAxis columns = {how.whole.columns, how.sampling, in->dims[2], out->dims[2]};
  const int32_t* from = job.from->shape.dims;
  TRY((transposed ? list_readers : list_taps)(op, rows, from[2] * from[3], &job.rows));
  TRY((transposed ? list_readers : list_taps)(op, columns, from[3], &job.columns));
  const int32_t items = from[0] * job.to->shape.dims[1];
  SCRATCH(op->scratch, job.summed_rows, (items > 1 ? parallel_threads() : 1.0) * from[2] * from[3]);
  parallel_for(items, 2 * ((float)job.to->size + (float)job.from->size) / (float)items, sum_rows, &job);
  return OK;
}

static Status run(Op* op) {
  const bool narrow = are_narrow(&op_input(op, op->input_count - 1)->shape, &op_output(op, 0)->shape);
  return narrow ? run_sideways(op, sum_weighted) : sum_weighted(op);
}

KERNEL(ResizeBicubic, .inputs = {{"images", AS_F32}}, .attrs = {"size", "alignCorners", "halfPixelCenters"},
       .prepare = prepare_resize, .run = run, .row = &(const ResizeMethod){BICUBIC_METHOD})

#define RESIZE_GRAD(Name, dtypes, method)                                                        \
  KERNEL(Name, .inputs = {{"images", (dtypes) | UNREAD}, {"dy", AS_F32}},                        \
         .attrs = {"alignCorners", "halfPixelCenters"}, .prepare = prepare_gradient, .run = run, \
         .row = &(const ResizeMethod){method})

RESIZE_GRAD(ResizeBicubicGrad, REAL, BICUBIC_METHOD)
RESIZE_GRAD(ResizeBilinearGrad, REAL, BILINEAR_METHOD)
RESIZE_GRAD(ResizeNearestNeighborGrad, F32 | I32, NEAREST_METHOD)
