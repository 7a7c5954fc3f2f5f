#include "engines/sparse/product.h"

#include "base/options.h"
#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/tile.h"
#include "engines/sparse/microkernels.h"
#include "engines/sparse/xnnpack.h"
#include "simd/simd.h"

// The sums of this many columns are turned back into rows while they are in L1.
#define GROUP_COLUMNS 32

typedef struct {
  const SparseProduct* product;
  XnnMatrix xnn;  // without weights where our microkernels run
  int32_t block_rows;
  // Threads also share the columns of a block, if blocks are few.
  int32_t shares;
  int32_t share_columns;
  int32_t panel_depth;  // how much of the depth is transposed at a time
  float* buffers;       // for each thread, its inputs and then its sums
  int32_t buffer_floats;
} Job;

static bool takes_xnnpack(uint32_t options) { return options & OPTION_TALL_TILE || !is_x86(); }

int32_t sparse_block_rows(uint32_t options) {
  if (takes_xnnpack(options)) return XNN_SPARSE_ROWS;
  const bool is_tall = HAS_FMA && options & OPTION_ORDERED_LOADS && !(options & OPTION_SHORT_TILE);
  return is_tall ? SPARSE_ROWS : SHORT_SPARSE_ROWS;
}

// Turns sums into rows of results, with their bias and clamp, in squares of 4 x 4.
static NOINLINE void store_squares(const Epilogue* epilogue, const float* sums, Span columns, int32_t rows, float* out,
                                   int32_t stride) {
  static const float NO_BIAS[GROUP_COLUMNS];
  const float* const biases = epilogue->bias ? epilogue->bias + columns.begin : NO_BIAS;
  const v128_t low = splat(epilogue->low);
  const v128_t high = splat(epilogue->high);
  for (; rows > 0; rows -= 4, sums += 4, out += 4 * stride) {
    const float* from = sums;
    NO_UNROLL for (int32_t column = 0; column < columns.end - columns.begin; column += 4, from += 4 * SPARSE_ROWS) {
      v128_t square[4];
      UNROLL for (int i = 0; i < 4; i++) square[i] = wasm_v128_load(from + i * SPARSE_ROWS);
      transpose_4x4(square);
      const v128_t bias = wasm_v128_load(biases + column);
      UNROLL for (int i = 0; i < 4; i++) {
        wasm_v128_store(out + column + i * stride, clamp_f32(wasm_f32x4_add(square[i], bias), low, high));
      }
    }
  }
}

// `out` is at the first of the columns. Squares that would stick out go through a buffer.
static void store_sums(const SparseProduct* product, const float* sums, Span columns, int32_t rows, float* out) {
  const int32_t count = columns.end - columns.begin;
  const int32_t whole = count % 4 ? 0 : rows & ~3;
  store_squares(&product->epilogue, sums, columns, whole, out, product->out_stride);
  if (whole == rows) return;
  _Alignas(16) float edge[SPARSE_ROWS * GROUP_COLUMNS];
  store_squares(&product->epilogue, sums + whole, columns, rows - whole, edge, GROUP_COLUMNS);
  copy_matrix(out + whole * product->out_stride, row_major(product->out_stride), edge, row_major(GROUP_COLUMNS),
              rows - whole, count);
}

static void multiply_block(const Job* job, int32_t row, int32_t rows, Span columns, float* inputs) {
  const SparseProduct* product = job->product;
  const int32_t depth = product->b.depth;
  float* const all_sums = inputs + job->panel_depth * SPARSE_ROWS;
  // Lanes past the last row are multiplied too, and garbage in them may be subnormal, which is slow.
  if (rows < job->block_rows) zero_bytes(inputs, job->panel_depth * sizeof(float[SPARSE_ROWS]));
  float* const out = product->out + row * product->out_stride;
  for (int32_t section = 0, left = depth; section == 0 || left > 0; section++, left -= job->panel_depth) {
    const float* a = product->a + row * depth + (depth - left);
    if (left)
      copy_matrix(inputs, row_major(SPARSE_ROWS), a, column_major(depth), min_i32(left, job->panel_depth), rows);
    for (int32_t column = columns.begin; column < columns.end; column += GROUP_COLUMNS) {
      const Span group = {column, min_i32(columns.end, column + GROUP_COLUMNS)};
      // Sums need a place of their own only to wait for the next section.
      float* sums = all_sums + (depth > job->panel_depth ? (column - columns.begin) * SPARSE_ROWS : 0);
      if (job->xnn.weights) {
        multiply_with_xnnpack(&job->xnn, group, inputs, sums);
      } else {
        multiply_section(&product->b, section, group, rows, inputs, sums);
      }
      if (left <= job->panel_depth) store_sums(product, sums, group, rows, out + column);
    }
  }
  const Steps* steps = product->epilogue.steps;
  if (steps) steps_follow_host(steps, out + columns.begin, rows, product->out_stride, columns.end - columns.begin);
}

// An item is one share of a block's columns.
static void multiply_blocks(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const SparseProduct* product = job->product;
  for (int32_t item = begin; item < end; item++) {
    const int32_t row = product->band.begin + item / job->shares * job->block_rows;
    const int32_t column = item % job->shares * job->share_columns;
    const Span columns = {column, min_i32(product->b.columns, column + job->share_columns)};
    multiply_block(job, row, min_i32(job->block_rows, product->band.end - row), columns,
                   job->buffers + thread * job->buffer_floats);
  }
}

Status sparse_multiply(Scratch* scratch, const SparseProduct* product) {
  const SparseMatrix* b = &product->b;
  const bool is_xnnpack = takes_xnnpack(product->options);
  Job job = {.product = product,
             .block_rows = sparse_block_rows(product->options),
             .panel_depth = is_xnnpack ? b->depth : min_i32(b->depth, SPARSE_SECTION)};
  const int32_t blocks = divide_up(product->band.end - product->band.begin, job.block_rows);
  const int32_t threads = parallel_threads();
  job.share_columns = round_up(divide_up(b->columns, divide_up(threads, blocks)), GROUP_COLUMNS);
  job.shares = divide_up(b->columns, job.share_columns);
  const int32_t summed_columns = b->depth > job.panel_depth ? job.share_columns : GROUP_COLUMNS;
  const double buffer_floats = ((double)job.panel_depth + summed_columns) * SPARSE_ROWS;
  SCRATCH(scratch, job.buffers, threads * buffer_floats);
  job.buffer_floats = (int32_t)buffer_floats;
  if (is_xnnpack) TRY(pack_for_xnnpack(scratch, b, &job.xnn));
  const float block_cycles = (float)job.block_rows * sparse_row_cycles(b->count, b->depth, b->columns);
  parallel_for(blocks * job.shares, block_cycles / (float)job.shares, multiply_blocks, &job);
  return OK;
}
