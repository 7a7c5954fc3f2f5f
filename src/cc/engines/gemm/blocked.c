// A block of packed columns stays in L2 while the rows pass by, four at a time from L1. A result's sum always runs
// in the same order, whichever thread computes it.
#include "engines/gemm/blocked.h"

#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/gemm/tile.h"
#include "engines/gemm/vector.h"
#include "simd/simd.h"

// Half of the smallest L2 in use, which leaves room for the rows and the results.
#define BLOCK_BYTES (128 * 1024)

// A work item is one tile of rows of one block of columns of one product.
typedef struct {
  const Gemm* product;
  const Packed* b;
  int32_t a_stride;
  LocateRuns* locate;
  const void* context;
  const float** runs;  // for each thread
  Span rows;           // of each product
  int32_t tiles;
  int32_t blocks;
  int32_t block_panels;
} Job;

// The pointers, their steps, and a cache line between threads.
static int32_t runs_per_thread(const Packed* b) { return TILE_ROWS * (2 * b->taps + 4); }

static void multiply_located(const Job* job, const ColumnBlock* block, int32_t row, int32_t rows, float* out,
                             const float** runs) {
  const int32_t pointers = TILE_ROWS * job->b->taps;
  const int32_t piece = rows_per_piece(block);
  uint32_t* steps = (uint32_t*)(runs + pointers);
  for (int32_t i = 0, located = 0; i < rows; i += TILE_ROWS, located--) {
    if (located == 0) {
      located = job->locate(job->context, row + i, runs, steps);
    } else {
      for (int32_t p = 0; p < pointers; p += 4) {
        wasm_v128_store(runs + p, wasm_i32x4_add(wasm_v128_load(runs + p), wasm_v128_load(steps + p)));
      }
    }
    multiply_tile(block, runs, min_i32(TILE_ROWS, rows - i), out + i * block->out_stride);
    if (i + TILE_ROWS >= rows || (i + TILE_ROWS) % piece == 0) {
      const int32_t first = i - i % piece;
      activate_block(block, min_i32(piece, rows - first), out + first * block->out_stride);
    }
  }
}

static void multiply_items(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const Gemm* product = job->product;
  const Packed* b = job->b;
  const int32_t block_columns = job->block_panels * packed_panel_columns(b);
  while (begin < end) {
    const int32_t tile = begin % job->tiles;
    const int32_t tiles = min_i32(job->tiles - tile, end - begin);
    const int32_t block_index = begin / job->tiles % job->blocks;
    const int32_t batch = begin / job->tiles / job->blocks;
    const int32_t row = job->rows.begin + tile * TILE_ROWS;
    const int32_t rows = min_i32(tiles * TILE_ROWS, job->rows.end - row);
    const ColumnBlock block = {
        .packed = b,
        .panels = b->data + matrix_of_batch(&product->b, product->b_of_batch, batch) * (size_t)packed_floats(b) +
                  block_index * job->block_panels * (size_t)packed_panel_floats(b),
        .column = block_index * block_columns,
        .columns = min_i32(block_columns, b->columns - block_index * block_columns),
        .out_stride = product->out_stride,
        .epilogue = product->epilogue ? product->epilogue : &NO_EPILOGUE,
    };
    float* out = product->out + (batch * product->rows + row) * product->out_stride + block.column;
    if (job->locate) {
      multiply_located(job, &block, row, rows, out, job->runs + thread * runs_per_thread(b));
    } else {
      const int32_t first_row = matrix_of_batch(&product->a, product->a_of_batch, batch) * product->rows + row;
      multiply_rows(&block, product->a.data + first_row * job->a_stride, job->a_stride, rows, out);
    }
    begin += tiles;
  }
}

static void run_job(Job* job) {
  const double panel_floats = packed_panel_floats(job->b);
  const int32_t panels = divide_up(job->b->columns, packed_panel_columns(job->b));
  const int32_t fitting = max_i32(2, (int32_t)(BLOCK_BYTES / (panel_floats * sizeof(float))));
  job->block_panels = divide_up(panels, divide_up(panels, fitting));
  job->blocks = divide_up(panels, job->block_panels);
  job->tiles = divide_up(job->rows.end - job->rows.begin, TILE_ROWS);
  const float cycles = 20 + (float)job->block_panels * (10 + (float)panel_floats / 2);
  parallel_for(job->product->batches * job->blocks * job->tiles, cycles, multiply_items, job);
}

Status gemm_located(Scratch* scratch, const Gemm* product, LocateRuns* locate, const void* context, const Packed* b) {
  Job job = {.product = product, .b = b, .locate = locate, .context = context};
  job.rows = span_or_all(product->band, product->rows);
  SCRATCH(scratch, job.runs, (double)parallel_threads() * TILE_ROWS * (2.0 * b->taps + 4));
  run_job(&job);
  return OK;
}

Status gemm_indirect(Scratch* scratch, int32_t rows, LocateRuns* locate, const void* context, const Packed* b,
                     const Epilogue* epilogue, float* out) {
  const Gemm product = {.batches = 1, .rows = rows, .epilogue = epilogue, .out = out, .out_stride = b->columns};
  return gemm_located(scratch, &product, locate, context, b);
}

static void apply_epilogue_to_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gemm* product = context;
  for (int32_t row = begin; row < end; row++) {
    epilogue_apply(product->epilogue, product->out + (product->band.begin + row) * product->out_stride, 0,
                   product->columns);
  }
}

void apply_epilogue(const Gemm* product) {
  if (!product->epilogue) return;
  parallel_for(product->band.end - product->band.begin, 10 + (float)product->columns, apply_epilogue_to_rows, product);
}

// Microkernels read each row of `a` as one run.
static Status untranspose_a(Scratch* scratch, Gemm* product) {
  float* rows = NULL;
  SCRATCH(scratch, rows, (double)product->a.count * product->rows * product->depth);
  View view = view_dense(product->a.data, 4, 3, (int32_t[]){product->a.count, product->rows, product->depth});
  view.strides[1] = 1;
  view.strides[2] = product->a.stride ? product->a.stride : product->rows;
  copy_view_out(rows, &view);
  product->a = (Matrices){.data = rows, .count = product->a.count};
  return OK;
}

// The same results as b' x a', for a product that has one row or one column.
static Gemm mirrored(const Gemm* product) {
  Gemm mirror = *product;
  mirror.rows = product->columns;
  mirror.columns = product->rows;
  mirror.a = product->b;
  mirror.b = product->a;
  mirror.a.transposed = !mirror.a.transposed;
  mirror.b.transposed = !mirror.b.transposed;
  mirror.b.is_tensor = false;
  mirror.a_of_batch = product->b_of_batch;
  mirror.b_of_batch = product->a_of_batch;
  mirror.epilogue = NULL;
  mirror.out_stride = mirror.columns;
  return mirror;
}

// Makes one product's band the whole of it.
static void keep_band(Gemm* product) {
  Matrices* a = &product->a;
  if (!a->stride) a->stride = a->transposed ? product->rows : product->depth;
  a->data += product->band.begin * (a->transposed ? 1 : a->stride);
  product->out += product->band.begin * product->out_stride;
  product->rows = product->band.end - product->band.begin;
}

Status multiply_blocked(Scratch* scratch, Gemm product) {
  // With one row or column, the matrix on the other side is read once, and so is best read as it lies.
  const bool mirrors = (product.rows == 1 && product.columns > 1 && product.b.transposed) ||
                       (product.columns == 1 && product.rows > 1 && product.a.transposed);
  const bool is_vector = mirrors ? product.rows > 1 : product.rows == 1 && !product.b.transposed && product.columns > 1;
  const Gemm original = product;
  if (product.batches == 1) keep_band(&product);
  if (mirrors) product = mirrored(&product);
  if (product.a.transposed && (product.rows > 1 || product.a.stride > 1)) TRY(untranspose_a(scratch, &product));

  if (is_vector && !product.integers) {
    gemm_vector(&product);
  } else {
    Packed b = {.taps = 1, .run = product.depth, .columns = product.columns, .integers = product.integers};
    TRY(pack_matrices(scratch, &product.b, &b));
    const bool strided = product.a.stride && !product.a.transposed;
    run_job(&(Job){.product = &product,
                   .b = &b,
                   .rows = {0, product.rows},
                   .a_stride = strided ? product.a.stride : product.depth});
  }
  if (mirrors) apply_epilogue(&original);
  return OK;
}
