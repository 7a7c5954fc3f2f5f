// ResizeBilinearGrad and ResizeNearestNeighborGrad. A resize is linear, so its gradient is its transpose: each pixel
// of dx is a weighted sum of the dy that sampled it, taken down the rows and then along them.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "kernels/image/resize.h"
#include "simd/simd.h"

typedef struct {
  int32_t offset;  // into dy, in elements
  float weight;
} Term;

// Element i of an axis of dx has the terms from starts[i] to starts[i + 1].
typedef struct {
  int32_t* starts;
  Term* terms;
} Transposed;

static Status transpose_axis(Op* op, const AxisMap* map, Sampling sampling, int32_t in, int32_t out, int32_t stride,
                             Transposed* axis) {
  SCRATCH(op->scratch, axis->starts, in + 1.0);
  SCRATCH(op->scratch, axis->terms, 2.0 * out);
  int32_t count = 0;
  // Taps never move backwards, so the outputs that read one element are adjacent.
  for (int32_t i = 0, first = 0; i < in; i++) {
    axis->starts[i] = count;
    for (int32_t j = first; j < out; j++) {
      const Tap tap = tap_at(axis_position(map, j), in, sampling);
      if (tap.low > i) break;
      if (tap.high == i) first = j + 1;
      axis->terms[count++] = (Term){j * stride, tap.low == i ? 1 - tap.fraction : tap.fraction};
    }
  }
  axis->starts[in] = count;
  return OK;
}

// out[c] is the sum of weight * x[offset + c] over the terms of element i.
ALWAYS_INLINE void sum_terms(float* out, const float* x, const Transposed* axis, int32_t i, int32_t count) {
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
  const Tensor* dy;
  const Tensor* dx;
  Transposed rows;
  Transposed columns;
  float* summed_rows;  // one row of dy's length for each thread
} Job;

NOINLINE static void sum_row(const Job* job, int32_t row, float* summed) {
  const int32_t* dims = job->dx->shape.dims;
  const int32_t width = dims[2];
  const int32_t channels = dims[3];
  const int32_t dy_row_length = job->dy->shape.dims[2] * channels;
  const float* dy = (const float*)job->dy->data + row / dims[1] * job->dy->shape.dims[1] * dy_row_length;
  float* dx = (float*)job->dx->data + row * width * channels;
  sum_terms(summed, dy, &job->rows, row % dims[1], dy_row_length);
  const Transposed columns = job->columns;
  for (int32_t x = 0; x < width; x++) sum_terms(dx + x * channels, summed, &columns, x, channels);
}

static void sum_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  float* summed = job->summed_rows + (size_t)thread * job->dy->shape.dims[2] * job->dy->shape.dims[3];
  for (int32_t row = begin; row < end; row++) sum_row(job, row, summed);
}

static Status prepare(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  TRY(op_expect_rank(op, 1, 4));
  const Shape* images = &op_input(op, 0)->shape;
  const Shape* dy = &op_input(op, 1)->shape;
  ENSURE(dy->dims[0] == images->dims[0] && dy->dims[3] == images->dims[3],
         "dy has shape %s, but must have the batch and the channels of images, %s", shape_text(dy), shape_text(images));
  TRY(expect_images(op, dy));
  return op_declare_output(op, F32, *images);
}

static Status run(Op* op) {
  Job job = {.dy = op_input(op, 1), .dx = op_output(op, 0)};
  if (job.dy->size == 0) {
    zero_tensor(job.dx);
    return OK;
  }
  const int32_t* in = job.dx->shape.dims;
  const int32_t* out = job.dy->shape.dims;
  const Resampling how =
      resize_sampling(op, &job.dx->shape, &job.dy->shape, ((const ResizeRow*)op->kernel->row)->bilinear);
  TRY(transpose_axis(op, &how.whole.rows, how.sampling, in[1], out[1], out[2] * out[3], &job.rows));
  TRY(transpose_axis(op, &how.whole.columns, how.sampling, in[2], out[2], out[3], &job.columns));
  SCRATCH(op->scratch, job.summed_rows, (double)parallel_threads() * out[2] * out[3]);
  const int32_t rows = in[0] * in[1];
  parallel_for(rows, 2 * ((float)job.dx->size + (float)job.dy->size) / (float)rows, sum_rows, &job);
  return OK;
}

#define RESIZE_GRAD(Name, dtypes, ...)                                                  \
  KERNEL(Name, .inputs = {{"images", (dtypes) | UNREAD}, {"dy", AS_F32}},               \
         .attrs = {"alignCorners", "halfPixelCenters"}, .prepare = prepare, .run = run, \
         .row = &(const ResizeRow){__VA_ARGS__})

RESIZE_GRAD(ResizeBilinearGrad, REAL, .bilinear = true)
RESIZE_GRAD(ResizeNearestNeighborGrad, F32 | I32, .bilinear = false)
