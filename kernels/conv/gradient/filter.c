// The gradient of a dense convolution's filter: the transposed patches of the input times dy.
//
// The pixels are cut into chunks. Each task gathers a few rows of one chunk's transposed patches and multiplies them
// while they are in the cache. The chunks' products are summed in float64.
#include "base/parallel.h"
#include "engines/gemm/tile.h"
#include "kernels/conv/gradient/gradient.h"
#include "kernels/conv/winograd/cost.h"
#include "kernels/conv/winograd/handmade.h"
#include "kernels/conv/winograd/winograd.h"
#include "simd/simd.h"

// Short chunks stay in L1. A filter that outgrows L2 takes long ones, since each chunk ends in a pass over it.
#define SHORT_CHUNK_PIXELS 256
#define LONG_CHUNK_PIXELS 512
#define BLOCK_ROWS 32
// These columns of a chunk of dy stay in the cache while a block's rows pass by.
#define BLOCK_COLUMNS 64
// A round takes as many chunks as have this many floats of packed dy and of products.
#define ROUND_FLOATS (64 * 1024)
// A cache line more, so that the rows do not all fall into one cache set.
#define ROW_STRIDE (LONG_CHUNK_PIXELS + 16)

// One thread's memory. The first four arrays tell where each pixel's first tap reads.
typedef struct {
  int32_t fronts[LONG_CHUNK_PIXELS];
  int32_t tops[LONG_CHUNK_PIXELS];
  int32_t lefts[LONG_CHUNK_PIXELS];
  uint32_t addresses[LONG_CHUNK_PIXELS];  // may wrap around where the tap is padding
  float rows[(BLOCK_ROWS + 3) * ROW_STRIDE];
} Workspace;

typedef struct {
  const Gradient* gradient;
  int32_t rows;
  int32_t blocks;
  int32_t size;
  Workspace* workspaces;
  float* products;  // one for each chunk
  double* totals;

  int32_t first_pixel;
  int32_t chunks;
  Packed dy;  // its `run` is the pixels of a chunk
  bool is_last;
} Round;

static void locate_pixels(const Gradient* gradient, int32_t first, int32_t count, Workspace* space) {
  const Window w = gradient->window;
  int32_t x = first % w.width.out;
  for (int32_t i = 0, line = first / w.width.out; i < count; line++, x = 0) {
    const int32_t top = window_origin(&w.height, line % w.height.out);
    const int32_t front = window_origin(&w.depth, line / w.height.out % w.depth.out);
    const uint32_t image = line / w.height.out / w.depth.out;
    const uint32_t line_start = ((image * w.depth.in + front) * w.height.in + top) * w.width.in;
    for (; x < w.width.out && i < count; x++, i++) {
      space->fronts[i] = front;
      space->tops[i] = top;
      space->lefts[i] = window_origin(&w.width, x);
      space->addresses[i] = (uintptr_t)gradient->operand + (line_start + space->lefts[i]) * w.channels * sizeof(float);
    }
  }
  // The rest of the last vector is padding.
  for (int32_t i = count; i % 4; i++) space->fronts[i] = w.depth.in;
}

// Turns `count` floats at each of four addresses into `count` rows, and may write three rows more.
static inline void transpose_runs(float* to, v128_t addresses, int32_t count) {
  const float* runs[4];
  wasm_v128_store((void*)runs, addresses);
  NO_UNROLL for (int32_t i = 0; i < count; i += 4, to += 4 * ROW_STRIDE) {
    v128_t square[4];
    UNROLL for (int j = 0; j < 4; j++) square[j] = wasm_v128_load(runs[j] + i);
    transpose_4x4(square);
    UNROLL for (int j = 0; j < 4; j++) wasm_v128_store(to + j * ROW_STRIDE, square[j]);
  }
}

// Gathers the elements `part` of one filter row of every patch, four pixels at a time.
NOINLINE static void gather_rows(const Window* w, const Workspace* space, int32_t pixels, int32_t filter_row, Span part,
                                 float* to) {
  static const float ZEROS[BLOCK_ROWS];
  const int32_t channels = w->channels;
  const int32_t dz = filter_row / w->height.taps * w->depth.dilation;
  const int32_t dy = filter_row % w->height.taps * w->height.dilation;
  const int32_t first_tap = part.begin / channels;
  const int32_t whole_origins = w->width.dilation > 1 ? 0 : max_i32(0, w->width.in - w->width.taps + 1);
  const uint32_t line_offset = ((uint32_t)dz * w->height.in + dy) * w->width.in * channels;
  for (int32_t i = 0; i < pixels; i += 4) {
    const v128_t lefts = wasm_v128_load(space->lefts + i);
    const v128_t in_line = wasm_v128_and(lanes_inside(wasm_v128_load(space->fronts + i), dz, w->depth.in),
                                         lanes_inside(wasm_v128_load(space->tops + i), dy, w->height.in));
    // Away from the sides, all the taps of the row are one run.
    const bool is_one_run = wasm_i32x4_all_true(lanes_inside(lefts, 0, whole_origins));
    for (int32_t begin = part.begin, tap = first_tap; begin < part.end; tap++) {
      const int32_t end = is_one_run ? part.end : min_i32(part.end, (tap + 1) * channels);
      const int32_t dx = tap * w->width.dilation;
      const uint32_t offset = line_offset + (uint32_t)(dx - tap) * channels + begin;
      const v128_t inside = wasm_v128_and(in_line, lanes_inside(lefts, dx, w->width.in));
      const v128_t addresses =
          wasm_i32x4_add(wasm_v128_load(space->addresses + i), wasm_u32x4_splat(offset * sizeof(float)));
      transpose_runs(to + (begin - part.begin) * ROW_STRIDE + i,
                     blend(inside, addresses, wasm_u32x4_splat((uintptr_t)ZEROS)), end - begin);
      begin = end;
    }
  }
}

// An item is one block of rows of one chunk.
static void multiply_blocks(const void* context, int32_t begin, int32_t end, int thread) {
  const Round* round = context;
  const Window* w = &round->gradient->window;
  const Packed* dy = &round->dy;
  const int32_t filter_row_floats = w->width.taps * w->channels;
  Workspace* space = &round->workspaces[thread];
  for (int32_t item = begin; item < end; item++) {
    const int32_t chunk = item / round->blocks;
    const int32_t first_row = item % round->blocks * BLOCK_ROWS;
    const int32_t rows = min_i32(BLOCK_ROWS, round->rows - first_row);
    if (item == begin || first_row == 0) {
      locate_pixels(round->gradient, round->first_pixel + chunk * dy->run, dy->run, space);
    }
    for (int32_t row = 0; row < rows;) {
      const int32_t element = (first_row + row) % filter_row_floats;
      const int32_t count = min_i32(rows - row, filter_row_floats - element);
      gather_rows(w, space, dy->run, (first_row + row) / filter_row_floats, (Span){element, element + count},
                  space->rows + row * ROW_STRIDE);
      row += count;
    }
    for (int32_t column = 0; column < dy->columns; column += BLOCK_COLUMNS) {
      const ColumnBlock block = {
          .packed = dy,
          .panels = dy->data + chunk * (size_t)packed_floats(dy) +
                    column / packed_panel_columns(dy) * (size_t)packed_panel_floats(dy),
          .columns = min_i32(BLOCK_COLUMNS, dy->columns - column),
          .out_stride = dy->columns,
          .epilogue = &NO_EPILOGUE,
          .options = round->gradient->options,
      };
      float* product = round->products + chunk * round->size + first_row * dy->columns + column;
      multiply_rows(&block, space->rows, ROW_STRIDE, rows, product);
    }
  }
}

// An item is four elements of the result.
static void add_products(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Round round = *(const Round*)context;
  for (int32_t i = 4 * begin; i < 4 * end; i += 4) {
    v128_t low = round.first_pixel > 0 ? wasm_v128_load(round.totals + i) : wasm_f64x2_splat(0);
    v128_t high = round.first_pixel > 0 ? wasm_v128_load(round.totals + i + 2) : wasm_f64x2_splat(0);
    NO_UNROLL for (int32_t chunk = 0; chunk < round.chunks; chunk++) {
      const v128_t term = wasm_v128_load(round.products + chunk * round.size + i);
      low = wasm_f64x2_add(low, wasm_f64x2_promote_low_f32x4(term));
      high = wasm_f64x2_add(high, wasm_f64x2_promote_low_f32x4(wasm_i64x2_shuffle(term, term, 1, 1)));
    }
    if (round.is_last) {
      const v128_t sum =
          wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(low), wasm_f32x4_demote_f64x2_zero(high), 0, 2);
      store_lanes(round.gradient->result + i, sum, round.size - i);
    } else {
      wasm_v128_store(round.totals + i, low);
      wasm_v128_store(round.totals + i + 2, high);
    }
  }
}

static Status direct_filter_gradient(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  const int32_t pixels = w->batch * window_out_pixels(w);
  const int32_t columns = gradient->out_channels;
  Round round = {.gradient = gradient, .rows = window_taps(w) * w->channels, .products = gradient->result};
  round.blocks = divide_up(round.rows, BLOCK_ROWS);
  round.size = round.rows * columns;
  const int32_t chunk_pixels = round.size > ROUND_FLOATS ? LONG_CHUNK_PIXELS : SHORT_CHUNK_PIXELS;
  const double chunk_floats = round.size + chunk_pixels * (double)max_i32(columns, PANEL_COLUMNS);
  const int32_t most_chunks = clamp_i32((int32_t)(ROUND_FLOATS / chunk_floats), 1, divide_up(pixels, chunk_pixels));
  const bool is_one_chunk = pixels <= chunk_pixels;
  SCRATCH(scratch, round.workspaces, parallel_threads());
  if (!is_one_chunk) {
    SCRATCH(scratch, round.products, most_chunks * round.size);
    SCRATCH(scratch, round.totals, round.size + 3.0);
  }

  for (; round.first_pixel < pixels; round.first_pixel += round.chunks * round.dy.run) {
    const int32_t left = pixels - round.first_pixel;
    const int32_t run = min_i32(left, chunk_pixels);
    round.dy = packed_as(choose_format(1, run, columns), 1, run, columns);
    round.chunks = min_i32(most_chunks, left / round.dy.run);
    round.is_last = round.chunks * round.dy.run == left;
    void* const mark = scratch_mark(scratch);
    const Matrices dy = {.data = gradient->dy + round.first_pixel * columns, .count = round.chunks};
    TRY(pack_matrices(scratch, &dy, &round.dy));
    const float block_floats = (float)(min_i32(round.rows, BLOCK_ROWS) * round.dy.run);
    parallel_for(round.chunks * round.blocks, block_floats * (0.5F + (float)columns / 8), multiply_blocks, &round);
    if (!is_one_chunk) parallel_for(divide_up(round.size, 4), 4 + 3 * (float)round.chunks, add_products, &round);
    TRY(scratch_release(scratch, mark));
  }
  return OK;
}

Status filter_gradient(Scratch* scratch, const Gradient* gradient) {
  const Window* w = &gradient->window;
  Tiling tiling;
  if (gradient->options & OPTION_WINOGRAD && choose_gradient_tiling(w, gradient->out_channels, &tiling) &&
      !looks_handmade(gradient->dy, w->batch * window_out_pixels(w) * gradient->out_channels)) {
    void* const mark = scratch_mark(scratch);
    if (winograd_filter_gradient(scratch, gradient, &tiling) == OK) return OK;
    TRY(scratch_release(scratch, mark));
  }
  return direct_filter_gradient(scratch, gradient);
}
