// The driver of the tiles. A group of rows is prepared once, and meets each block of packed columns in turn, while
// both stay in L2. A result's sum always runs in the same order, whichever thread computes it.
#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/product.h"
#include "engines/gemm/rounded.h"
#include "engines/gemm/tile.h"
#include "simd/simd.h"

// Half of the smallest L2 in use, which leaves room for the rows and the results.
#define BLOCK_FLOATS (32 * 1024)
// Packing reads a block's columns from each row of the source, and fewer than these would waste most of each fetch.
#define PACKING_PANELS 8
#define MAX_PACKING_FLOATS (128 * 1024)
// Each group reads all the weights, from a far cache. With this many rows that does not show.
#define GROUP_ROWS 128
#define MAX_GROUP_FLOATS (256 * 1024)
// When one block holds all the weights, a group of rounded rows may as well stay in L1.
#define SMALL_GROUP_FLOATS 4096
// Each step is a call for each row of a block. If that has fewer columns than this, steps wait for whole rows.
#define MIN_STEP_COLUMNS 256

// What a thread has prepared. Its arrays follow it.
typedef struct {
  _Alignas(16) int32_t group;  // counted through all batches
  int32_t matrix;              // of a grouped convolution, to which the rows point
  const float* packed_from;    // the first column in `panels`
  bool needs_mending;
} Workspace;

// A work item is one tile of rows of one block of one group of one product.
typedef struct {
  const Gemm* product;
  const Packed* b;
  const LocatedRows* located;
  Epilogue epilogue;  // the part that is applied block by block
  RowPointers rows;   // without the runs
  int32_t first_batch;
  Span span;  // holds the rows of every product
  int32_t tile_rows;
  int32_t tiles;  // the last takes the rows that are left over
  int32_t group_tiles;
  int32_t groups;
  size_t panel_floats;
  int32_t block_panels;
  int32_t matrix_blocks;
  int32_t blocks;
  // Workspaces, and the places of their arrays, in words.
  float* memory;
  size_t workspace_words;
  size_t sections_at;
  size_t copies_at;
  size_t panels_at;
} Job;

static bool is_rounded(const Packed* b) { return b->format == &ROUNDED_FORMAT; }

static void locate_rows(const Job* job, const RowPointers* rows, Span span) {
  const int32_t pointers = TILE_ROWS * rows->taps;
  const float** tile = rows->runs + rows->taps * rows->pitch;
  uint32_t* steps = (uint32_t*)(tile + pointers);
  for (int32_t row = span.begin, count = 0; row < span.end; row += count) {
    count = min_i32(span.end - row, TILE_ROWS * job->located->locate(job->located->context, row, tile, steps));
    for (int32_t tap = 0; tap < rows->taps; tap++) {
      const float** to = rows->runs + tap * rows->pitch + row - span.begin;
      v128_t runs = wasm_v128_load(tile + TILE_ROWS * tap);
      NO_UNROLL for (int32_t i = 0; i < count; i += TILE_ROWS) {
        wasm_v128_store(to + i, runs);
        runs = wasm_i32x4_add(runs, wasm_v128_load(steps + TILE_ROWS * tap));
      }
    }
  }
}

// Microkernels read each row as one run, so those of a transposed matrix are copied.
static void point_at_rows(const Gemm* product, int32_t batch, const RowPointers* rows, Span span, float* copies) {
  const float* a = a_of_batch(product, batch) + span.begin * row_stride_of(&product->a);
  const int32_t count = span.end - span.begin;
  int32_t stride = product->a.stride;
  if (product->a.transposed) {
    copy_matrix(copies, row_major(rows->run), a, column_major(stride), count, rows->run);
    a = copies;
    stride = rows->run;
  }
  __u32x4 runs = (uint32_t)(uintptr_t)a + (__u32x4){0, 4, 8, 12} * (uint32_t)stride;
  NO_UNROLL for (int32_t i = 0; i < count; i += 4, runs += 16U * stride) wasm_v128_store(rows->runs + i, (v128_t)runs);
}

static void move_runs(const RowPointers* rows, int32_t values) {
  const v128_t bytes = wasm_u32x4_splat(4U * values);
  NO_UNROLL for (int32_t i = 0; i < rows->taps * rows->pitch; i += 4) {
    wasm_v128_store(rows->runs + i, wasm_i32x4_add(wasm_v128_load(rows->runs + i), bytes));
  }
}

// The rows of some tiles of a product that lie in the band.
static Span rows_of_tiles(const Job* job, int32_t batch, int32_t begin, int32_t end) {
  const Span band = rows_in_band(job->product, batch);
  if (begin >= job->tiles) return (Span){0, 0};
  return (Span){max_i32(band.begin, job->span.begin + begin * job->tile_rows),
                end >= job->tiles ? band.end : min_i32(band.end, job->span.begin + end * job->tile_rows)};
}

// `group` is counted through all batches, and `tiles` within it.
static void multiply_block(const Job* job, float* memory, int32_t group, int32_t block_index, Span tiles) {
  const Gemm* product = job->product;
  const Packed* b = job->b;
  const int32_t batch = job->first_batch + group / job->groups;
  const int32_t first_tile = group % job->groups * job->group_tiles;
  const Span all = rows_of_tiles(job, batch, first_tile, first_tile + job->group_tiles);
  const Span span = rows_of_tiles(job, batch, first_tile + tiles.begin, first_tile + tiles.end);
  if (span.begin >= span.end) return;

  Workspace* space = (Workspace*)memory;
  const float** sections = (const float**)(memory + job->sections_at);
  const int32_t matrix = block_index / job->matrix_blocks;
  RowPointers rows = job->rows;
  rows.runs = (const float**)(space + 1);
  if (space->group != group || space->matrix != matrix) {
    if (space->group != group) {
      space->group = group;
      space->matrix = 0;
      job->located ? locate_rows(job, &rows, all) : point_at_rows(product, batch, &rows, all, memory + job->copies_at);
    }
    if (space->matrix != matrix) move_runs(&rows, (matrix - space->matrix) * job->located->group_step);
    space->matrix = matrix;
    space->needs_mending =
        is_rounded(b) && round_rows(&rows, all.end - all.begin, b, memory + job->copies_at, sections);
  }

  const int32_t panel = block_index % job->matrix_blocks * job->block_panels;
  const int32_t column = panel * packed_panel_columns(b);
  const int32_t source = job->located ? matrix : matrix_of_batch(&product->b, product->b_of_batch, batch);
  ColumnBlock block = {
      .packed = b,
      .panels = memory + job->panels_at,
      .column = matrix * b->columns + column,
      .columns = min_i32(job->block_panels * packed_panel_columns(b), b->columns - column),
      .out_stride = product->out_stride,
      .epilogue = &job->epilogue,
      .options = product->options,
  };
  Matrices weights = product->b;
  if (!b->data || is_rounded(b)) weights.data += source * weights.step + column * column_stride_of(&weights);
  if (b->data) {
    block.panels = b->data + (source * packed_panels(b) + panel) * job->panel_floats;
  } else if (space->packed_from != weights.data) {
    Packed part = *b;
    part.columns = block.columns;
    b->format->pack(memory + job->panels_at, weights.data, &weights, &part, (Span){0, packed_panels(&part)});
    space->packed_from = weights.data;
  }

  for (int32_t row = span.begin, count = 0; row < span.end; row += count) {
    const int32_t first = row - all.begin;
    float* out = out_of_batch(product, batch) + row * block.out_stride + block.column;
    count = rows_of_piece(&block, span.end - row);
    multiply_piece(&block, (is_rounded(b) ? sections : rows.runs) + first, rows.pitch, count, out);
    if (space->needs_mending) mend_piece(&block, &weights, &rows, sections, (Span){first, first + count}, out);
    finish_piece(&block, count, out);
  }
}

static void multiply_items(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  while (begin < end) {
    const int32_t tile = begin % job->group_tiles;
    const int32_t tiles = min_i32(job->group_tiles - tile, end - begin);
    const int32_t block = begin / job->group_tiles;
    multiply_block(job, job->memory + thread * job->workspace_words, block / job->blocks, block % job->blocks,
                   (Span){tile, tile + tiles});
    begin += tiles;
  }
}

// Divides `count` things into the fewest parts of at most `most`, and gives the size of a part.
static int32_t even_part(int32_t count, int32_t most) { return divide_up(count, divide_up(count, max_i32(1, most))); }

// Sizes the blocks and groups, and takes the workspaces. A frugal plan has the smallest that work.
static bool plan_job(Scratch* scratch, Job* job, bool is_frugal) {
  const Gemm* product = job->product;
  const Packed* b = job->b;
  const double panel_floats = packed_panel_floats(b);
  const int32_t least = b->data ? 4 : min_i32(PACKING_PANELS, (int32_t)(MAX_PACKING_FLOATS / panel_floats));
  const int32_t fitting = max_i32(least, (int32_t)(BLOCK_FLOATS / panel_floats) & ~3);
  job->block_panels = is_frugal ? 1 : even_part(packed_panels(b), fitting);
  // A single row takes four panels at a time.
  job->block_panels =
      min_i32(round_up(job->block_panels, is_frugal ? 1 : 4), min_i32(max_i32(1, fitting), packed_panels(b)));
  job->matrix_blocks = divide_up(packed_panels(b), job->block_panels);
  job->blocks = job->matrix_blocks * (job->located ? product->b.count : 1);

  const int32_t copy_floats = is_rounded(b) ? rounded_row_floats(b) : product->a.transposed ? product->depth : 0;
  const int32_t most_floats = is_rounded(b) && job->matrix_blocks == 1 ? SMALL_GROUP_FLOATS : MAX_GROUP_FLOATS;
  const int32_t group_rows = min_i32(GROUP_ROWS, most_floats / (copy_floats + job->rows.taps));
  job->group_tiles = is_frugal ? 1 : even_part(job->tiles, divide_up(group_rows, job->tile_rows));
  job->groups = divide_up(job->tiles, job->group_tiles);
  const int32_t left_over = max_i32(0, job->span.end - job->span.begin - job->tiles * job->tile_rows);
  job->rows.pitch = round_up(job->group_tiles * job->tile_rows + left_over, TILE_ROWS);

  const double pitch = job->rows.pitch;
  const double sections_at = (double)sizeof(Workspace) / 4 + job->rows.taps * (pitch + 2 * TILE_ROWS);
  const double copies_at = sections_at + (is_rounded(b) ? b->taps * pitch : 0);
  const double panels_at = copies_at + copy_floats * pitch;
  const double words = 16 * __builtin_ceil((panels_at + (b->data ? 0 : job->block_panels * panel_floats)) / 16);
  job->memory = scratch_take(scratch, 4 * words * parallel_threads());
  if (!job->memory) return false;
  job->panel_floats = (size_t)panel_floats;
  job->sections_at = (size_t)sections_at;
  job->copies_at = (size_t)copies_at;
  job->panels_at = (size_t)panels_at;
  job->workspace_words = (size_t)words;
  for (int thread = 0; thread < parallel_threads(); thread++) {
    *(Workspace*)(job->memory + thread * job->workspace_words) = (Workspace){.group = -1};
  }
  return true;
}

// The rest of the epilogue has been applied, and `matrices` results lie side by side.
static void apply_waiting_steps(const Gemm* product, int32_t matrices) {
  Epilogue steps = NO_EPILOGUE;
  steps.steps = product->epilogue->steps;
  Gemm whole = *product;
  whole.epilogue = &steps;
  whole.columns *= matrices;
  apply_epilogue(&whole);
}

Status multiply_blocked(Scratch* scratch, const Gemm* product, const Packed* b, const LocatedRows* located) {
  const Span batches = batches_in_band(product);
  const int32_t taps = located ? product->taps : 1;
  Job job = {
      .product = product,
      .b = b,
      .located = located,
      .epilogue = *product->epilogue,
      .rows = {.taps = taps, .run = product->depth / taps},
      .first_batch = batches.begin,
      .span = batches.end - batches.begin == 1 ? rows_in_band(product, batches.begin) : (Span){0, product->rows},
      .tile_rows = tile_rows(b, product->options),
  };
  job.tiles = max_i32(1, (job.span.end - job.span.begin) / job.tile_rows);
  if (!plan_job(scratch, &job, false) && !plan_job(scratch, &job, true)) return FAILED;
  if (job.blocks > 1 && job.block_panels * packed_panel_columns(b) < MIN_STEP_COLUMNS) job.epilogue.steps = NULL;
  const float cycles = 20 + (float)(job.block_panels * job.tile_rows) * (3 + (float)packed_panel_floats(b) / 8);
  parallel_for((batches.end - batches.begin) * job.groups * job.blocks * job.group_tiles, cycles, multiply_items, &job);
  if (job.epilogue.steps != product->epilogue->steps) apply_waiting_steps(product, job.blocks / job.matrix_blocks);
  return OK;
}
