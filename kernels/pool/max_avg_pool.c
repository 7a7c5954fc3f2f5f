// MaxPool and AvgPool, 2-D and 3-D. Padding takes no part in either, and MaxPool passes over NaN.
//
// A window is folded one axis after another: first the input rows under an output row, then along the row that results.
#include "engines/copy/convert.h"
#include "engines/copy/copy_plane.h"
#include "engines/nest.h"
#include "engines/reduce/reduce.h"
#include "kernels/pool/pool.h"

// Longer folds go in blocks, which keeps a sum accurate.
#define FOLD_BLOCK 512

typedef struct {
  Window window;
  const Reducer* reducer;
  bool averages;
  SlidingPool* sliding;
  const void* x;
  void* out;
  bool widens;       // both hold bools
  int32_t row_size;  // of the input
  // For each thread two input rows, and with bools an output row. For `sliding`, one row of the identity.
  int32_t* scratch;
  size_t thread_size;
} Pool;

static void fold(const Pool* pool, int32_t* out, const int32_t* x, int32_t count, int32_t length, int32_t stride,
                 bool onto) {
  int32_t j = 0;
  do {
    pool->reducer->columns(out, x + j * stride, count, min_i32(FOLD_BLOCK, length - j), stride, onto || j > 0);
    j += FOLD_BLOCK;
  } while (j < length);
}

// `row` holds the folds of `row_count` input rows.
static void pool_along_row(const Pool* pool, int32_t* out, const int32_t* row, int32_t* spare, int32_t row_count) {
  const WindowAxis* width = &pool->window.width;
  const int32_t channels = pool->window.channels;
  const Span interior = window_interior(width);
  // Whole windows at every position are one flat run. With few channels that pays even if most are then dropped.
  const bool flat = span_length(interior) > 1 && (width->stride == 1 || width->stride <= FLAT_STRIDE / channels);
  for (int32_t pixel = 0, pixels = 1; pixel < width->out; pixel += pixels) {
    pixels = flat && pixel == interior.begin ? span_length(interior) : 1;
    const Span span = pool_span(width, pixel);
    int32_t* to = out + pixel * channels;
    int32_t* folds = pixels > 1 && width->stride > 1 ? spare : to;
    const int32_t positions = (pixels - 1) * width->stride + 1;
    fold(pool, folds, row + span.begin * channels, positions * channels, span_length(span), channels, false);
    if (folds != to) {
      const int32_t bytes = 4 * channels;
      copy_spaced(to, bytes, folds, bytes * width->stride, pixels, bytes);
    }
    if (pool->averages) divide_sums((float*)to, pixels * channels, (float)max_i32(1, row_count * span_length(span)));
  }
}

// Folds `rows` input rows in each of `planes`, from the element `first` on. `folds` has room for two rows.
static const int32_t* fold_rows_under(const Pool* pool, int32_t* folds, int32_t first, int32_t planes, int32_t rows) {
  const int32_t size = pool->row_size;
  if (planes * rows == 1 && !pool->widens) return (const int32_t*)pool->x + first;
  for (int32_t z = 0; z < planes; z++) {
    const int32_t start = first + z * pool->window.height.in * size;
    if (!pool->widens) fold(pool, folds, (const int32_t*)pool->x + start, size, rows, size, z > 0);
    for (int32_t y = 0; pool->widens && y < rows; y++) {
      convert_in_task(folds + size, I32, (const bool*)pool->x + start + y * size, BOOL, size);
      fold(pool, folds, folds + size, size, 1, size, y + z > 0);
    }
  }
  return folds;
}

static void pool_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Pool* pool = context;
  const Window* w = &pool->window;
  const int32_t out_length = w->width.out * w->channels;
  const int32_t width = pool->widens ? 1 : 4;
  for (int32_t item = begin; item < end; item++) {
    const int32_t plane = item / w->height.out;
    const Span ys = pool_span(&w->height, item % w->height.out);
    const Span zs = pool_span(&w->depth, plane % w->depth.out);
    void* out = element_at(pool->out, item * out_length, width);
    if (span_length(zs) == 0 || span_length(ys) == 0) {
      const v128_t identity = pool->reducer->identity();
      fill_elements(out, &identity, width, out_length);
      continue;
    }
    const int32_t first_plane = plane / w->depth.out * w->depth.in + zs.begin;
    const int32_t first = (first_plane * w->height.in + ys.begin) * pool->row_size;
    if (pool->sliding) {
      const int32_t* x = (const int32_t*)pool->x + first;
      const float* rows[3];
      for (int i = 0; i < 3; i++)
        rows[i] = (const float*)(i < span_length(ys) ? x + i * pool->row_size : pool->scratch);
      pool->sliding(w, out, rows, span_length(ys));
      continue;
    }
    int32_t* row = pool->scratch + thread * pool->thread_size;
    int32_t* results = pool->widens ? row + 2 * (size_t)pool->row_size : out;
    pool_along_row(pool, results, fold_rows_under(pool, row, first, span_length(zs), span_length(ys)),
                   row + pool->row_size, span_length(zs) * span_length(ys));
    if (pool->widens) convert_in_task(out, BOOL, results, I32, out_length);
  }
}

static bool covers_axis(const WindowAxis* axis) {
  return axis->out == 1 && span_length(pool_span(axis, 0)) == axis->in;
}

static Status pool_into(Op* op, Pool* pool) {
  Window* w = &pool->window;
  const Tensor* x = op_input(op, 0);
  const int32_t out_size = op_output(op, 0)->size;
  const v128_t identity = pool->reducer->identity();
  if (x->size == 0) {
    fill_elements(pool->out, &identity, dtype_width(x->dtype), out_size);
    return OK;
  }
  if (pool_is_identity(w)) {
    copy_bytes(pool->out, x->data, (size_t)out_size * dtype_width(x->dtype));
    return OK;
  }
  if (w->channels_first) {
    w->batch *= w->channels;
    w->channels = 1;
  }
  // reduce() would copy a single pixel, and a NaN with it.
  if (window_in_pixels(w) > 1 && covers_axis(&w->depth) && covers_axis(&w->height) && covers_axis(&w->width)) {
    const Tensor images = {.data = x->data,
                           .dtype = x->dtype,
                           .size = x->size,
                           .shape = SHAPE(w->batch, window_in_pixels(w), w->channels)};
    int32_t* folds = pool->out;
    if (x->dtype == BOOL) SCRATCH(op->scratch, folds, out_size);
    TRY(reduce(op->scratch, pool->reducer, folds, &images, 1 << 1));
    if (x->dtype == BOOL) convert(pool->out, BOOL, folds, I32, out_size);
    if (pool->averages) divide_sums(pool->out, out_size, (float)window_in_pixels(w));
    return OK;
  }

  pool->x = x->data;
  pool->widens = x->dtype == BOOL;
  pool->row_size = w->width.in * w->channels;
  pool->sliding = x->dtype == F32 ? find_sliding_pool(w, pool->averages) : NULL;
  const int32_t rows = w->batch * w->depth.out * w->height.out;
  const double per_thread = 2.0 * pool->row_size + (pool->widens ? w->width.out * w->channels : 0);
  SCRATCH(op->scratch, pool->scratch,
          pool->sliding ? pool->row_size : per_thread * (rows > 1 ? parallel_threads() : 1));
  pool->thread_size = (size_t)per_thread;
  if (pool->sliding) fill_elements(pool->scratch, &identity, 4, pool->row_size);
  const float rows_read = (float)min_i32(w->depth.taps, w->depth.in) * (float)min_i32(w->height.taps, w->height.in);
  parallel_for(rows, 50 + 0.3F * (rows_read + 2) * (float)pool->row_size, pool_rows, pool);
  return OK;
}

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  Window* window = OP_PLAN(op, Window);
  TRY(pool_window(op, &x->shape, window));
  return op_declare_output(op, x->dtype, window_output_shape(window, window->channels));
}

static Status average(Op* op) {
  Pool pool = {*OP_PLAN(op, Window), &REDUCE_SUM_F32, .averages = true, .out = op_output(op, 0)->data};
  return pool_into(op, &pool);
}

static Status maximize(Op* op) {
  const Tensor* out = op_output(op, 0);
  const Reducer* reducer = out->dtype == F32 ? &REDUCE_MAX_NUMBER : out->dtype == I32 ? &REDUCE_MAX_I32 : &REDUCE_ANY;
  return pool_into(op, &(Pool){*OP_PLAN(op, Window), reducer, .out = out->data});
}

static Status run_average(Op* op) { return run_on_long_rows(op, average); }
static Status run_max(Op* op) { return run_on_long_rows(op, maximize); }

KERNEL(AvgPool, .inputs = {{"x", AS_F32}}, .attrs = {POOL_ATTRS}, .prepare = prepare, .run = run_average,
       .row = POOL_2D)
KERNEL(AvgPool3D, .inputs = {{"x", AS_F32}}, .attrs = {POOL_ATTRS, "dataFormat"}, .prepare = prepare,
       .run = run_average, .row = POOL_3D)
KERNEL(MaxPool, .inputs = {{"x", REAL}}, .attrs = {POOL_ATTRS}, .prepare = prepare, .run = run_max, .row = POOL_2D)
KERNEL(MaxPool3D, .inputs = {{"x", REAL}}, .attrs = {POOL_ATTRS, "dataFormat"}, .prepare = prepare, .run = run_max,
       .row = POOL_3D)
