// The gradients of AvgPool and AvgPool3D: each output's share goes to every input under it.
#include "engines/copy/copy.h"
#include "engines/copy/copy_plane.h"
#include "engines/reduce/reduce.h"
#include "kernels/pool/pool.h"

typedef struct {
  Window window;
  bool counts_padding;
  const float* dy;
  float* dx;
  // For each thread: an output row of shares, and then room to space them out.
  float* scratch;
  size_t spaced_size;  // 0 when the channels fill vectors
} Gradient;

// The outputs whose windows hold an input position.
static Span outputs_over(const WindowAxis* axis, int32_t in) {
  const int32_t padded = in + axis->pad;
  const int32_t end = min_i32(axis->out, padded / axis->stride + 1);
  return (Span){padded < axis->taps ? 0 : min_i32(end, (padded - axis->taps) / axis->stride + 1), end};
}

static float taps_counted(const Gradient* gradient, const WindowAxis* axis, int32_t out) {
  return (float)(gradient->counts_padding ? axis->taps : max_i32(1, span_length(pool_span(axis, out))));
}

static void add_scaled(float* sums, const float* x, int32_t count, float scale) {
  for (; count > 0; count -= 4, sums += 4, x += 4) {
    store_lanes(sums, madd(wasm_v128_load(x), splat(scale), wasm_v128_load(sums)), count);
  }
}

static void share_along_row(const Gradient* gradient, float* dx, float* shares, float* spaced) {
  const WindowAxis* width = &gradient->window.width;
  const int32_t channels = gradient->window.channels;
  const Span interior = window_interior(width);
  for (int32_t x = 0, pixels = 1; x < width->out; x += pixels) {
    pixels = x == interior.begin ? max_i32(1, span_length(interior)) : 1;
    divide_sums(shares + x * channels, pixels * channels, taps_counted(gradient, width, x));
  }
  if (gradient->spaced_size == 0) {
    for (int32_t x = 0; x < width->in; x++) {
      const Span xs = outputs_over(width, x);
      REDUCE_SUM_F32.columns((int32_t*)dx + x * channels, (const int32_t*)shares + xs.begin * channels, channels,
                             span_length(xs), channels, false);
    }
    return;
  }
  // With each share at its window's last tap and zeros between them, the sums of the whole row are one flat run.
  const Span xs = {outputs_over(width, 0).begin, outputs_over(width, width->in - 1).end};
  const int32_t bytes = 4 * channels;
  if (xs.begin < xs.end) {
    copy_spaced(spaced + (window_origin(width, xs.begin) + width->taps - 1) * channels, bytes * width->stride,
                shares + xs.begin * channels, bytes, span_length(xs), bytes);
  }
  REDUCE_SUM_F32.columns((int32_t*)dx, (const int32_t*)spaced, width->in * channels, width->taps, channels, false);
}

// The divisor is a product of one factor for each axis, so the axes can be handled in turn.
static void gather_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Gradient* gradient = context;
  const Window* w = &gradient->window;
  const int32_t channels = w->channels;
  const int32_t row_size = w->width.out * channels;
  float* shares = gradient->scratch + thread * (row_size + gradient->spaced_size);
  FILL_ZEROS(shares + row_size, gradient->spaced_size);
  for (int32_t item = begin; item < end; item++) {
    const int32_t plane = item / w->height.in;
    const Span ys = outputs_over(&w->height, item % w->height.in);
    const Span zs = outputs_over(&w->depth, plane % w->depth.in);
    float* dx = gradient->dx + item * w->width.in * channels;
    if (span_length(zs) == 0 || span_length(ys) == 0) {
      FILL_ZEROS(dx, w->width.in * channels);
      continue;
    }
    FILL_ZEROS(shares, row_size);
    for (int32_t z = zs.begin; z < zs.end; z++) {
      const float* dy = gradient->dy + (plane / w->depth.in * w->depth.out + z) * w->height.out * row_size;
      for (int32_t y = ys.begin; y < ys.end; y++) {
        const float taps = taps_counted(gradient, &w->depth, z) * taps_counted(gradient, &w->height, y);
        add_scaled(shares, dy + y * row_size, row_size, 1 / taps);
      }
    }
    share_along_row(gradient, dx, shares, shares + row_size);
  }
}

static Status share_out(Op* op) {
  const Tensor* dy = op_input(op, 0);
  const Tensor* dx = op_output(op, 0);
  if (dy->size == 0) {
    zero_tensor(dx);
    return OK;
  }
  const Window* w = OP_PLAN(op, Window);
  // For padding given as a list, a spec of tfjs-core pins a division by the whole window, unlike the forward op's.
  const bool counts_padding = w->spatial_rank == 2 && attr_get(op, "pad")->kind == ATTR_LIST;
  Gradient gradient = {*w, counts_padding, dy->data, dx->data, NULL, 0};
  if (w->width.stride <= FLAT_STRIDE / w->channels && w->width.taps <= w->width.in) {
    gradient.spaced_size = ((size_t)w->width.in + w->width.taps) * w->channels;
  }
  const int32_t rows = w->batch * w->depth.in * w->height.in;
  SCRATCH(op->scratch, gradient.scratch,
          ((double)w->width.out * w->channels + gradient.spaced_size) * (rows > 1 ? parallel_threads() : 1));
  parallel_for(rows, (float)w->width.in * (20 + 2 * (float)w->channels), gather_rows, &gradient);
  return OK;
}

static Status run(Op* op) { return run_on_long_rows(op, share_out); }

#define AVG_POOL_GRAD(Name, rank)                                                           \
  KERNEL(Name, .inputs = {{"dy", AS_F32}, {"input", REAL | UNREAD}}, .attrs = {POOL_ATTRS}, \
         .prepare = prepare_pool_gradient, .run = run, .row = (rank))

AVG_POOL_GRAD(AvgPool3DGrad, POOL_3D)
AVG_POOL_GRAD(AvgPoolGrad, POOL_2D)
