// The driver of products with 8-bit weights. A group of rows is quantised once, and meets each block of columns in
// turn. A microkernel leaves its sums in a buffer, from which they are scaled into the result while they are in L1.
#include "engines/gemm/bytes.h"

#include "base/parallel.h"
#include "engines/gemm/lanes.h"
#include "engines/gemm/tile.h"

// A block of weights and a group of quantised rows each take about this much of L2.
#define BLOCK_BYTES (256 * 1024)
#define MIN_BLOCK_COLUMNS 32
#define MAX_BLOCK_COLUMNS (PIECE_FLOATS / TILE_ROWS)

typedef struct {
  const Gemm* product;
  const ByteHeader* b;
  ByteLayout layout;
  const ByteFormat* format;
  const ByteRange* range;
  int32_t block_columns;
  int32_t piece_rows;
  Span group;
  // For each row of the group, with room for a whole last tile:
  int8_t* values;
  size_t row_bytes;
  RowParameters* parameters;
  float* scales;
  float* sums;  // of the values less their zero point, for each section
} Job;

NOINLINE ByteRange range_of(const float* values, int32_t count) {
  v128_t low = splat(0);
  v128_t high = splat(0);
  v128_t nans = splat(0);
  NO_UNROLL for (int32_t i = 0; i < count; i += 8) {
    const bool is_whole = count - i >= 8;
    const v128_t x = is_whole ? wasm_v128_load(values + i) : load_or_zeros(values, i, count);
    const v128_t y = is_whole ? wasm_v128_load(values + i + 4) : load_or_zeros(values, i + 4, count);
    low = wasm_f32x4_pmin(low, wasm_f32x4_pmin(x, y));
    high = wasm_f32x4_pmax(high, wasm_f32x4_pmax(x, y));
    nans = wasm_v128_or(nans, wasm_v128_or(wasm_f32x4_ne(x, x), wasm_f32x4_ne(y, y)));
  }
  NO_UNROLL for (int turn = 0; turn < 3; turn++) {
    low = wasm_f32x4_pmin(low, wasm_i32x4_shuffle(low, low, 1, 2, 3, 0));
    high = wasm_f32x4_pmax(high, wasm_i32x4_shuffle(high, high, 1, 2, 3, 0));
  }
  const float least = wasm_f32x4_extract_lane(low, 0);
  const float step = (wasm_f32x4_extract_lane(high, 0) - least) / 255;
  const float scale = wasm_v128_any_true(nans) ? __builtin_nanf("") : step == 0 ? 1 : step;
  const float zero_point = __builtin_rintf((0 - least) / scale);
  return (ByteRange){scale, zero_point < 255 ? zero_point : 255};
}

// Quantises `count` values, and fills up to `padded` with the zero point. Gives their sum less that.
NOINLINE static int32_t quantize_run(const ByteFormat* format, int8_t* to, const float* from, int32_t count,
                                     int32_t padded, float scale, int32_t zero_point) {
  const v128_t scales = splat(scale);
  const v128_t low = splat((float)-zero_point);
  const v128_t high = splat((float)(255 - zero_point));
  const bool takes_int16 = format->takes_int16;
  const v128_t offset = wasm_i8x16_splat((int8_t)(zero_point - format->offset));
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that in the low bits.
  v128_t rounder = splat(0x1.8p23F);
  OPAQUE(rounder);
  v128_t sums = splat(0);
  NO_UNROLL for (int32_t i = 0; i < padded; i += 8) {
    v128_t x[2];
    if (count - i >= 8) {
      UNROLL for (int half = 0; half < 2; half++) x[half] = wasm_v128_load(from + i + 4 * half);
    } else {
      UNROLL for (int half = 0; half < 2; half++) x[half] = load_or_zeros(from, i + 4 * half, count);
    }
    UNROLL for (int half = 0; half < 2; half++) {
      // A NaN becomes the lowest value.
      const v128_t bounded = wasm_f32x4_pmin(high, wasm_f32x4_pmax(low, wasm_f32x4_div(x[half], scales)));
      x[half] = wasm_i32x4_sub(wasm_f32x4_add(bounded, rounder), rounder);
    }
    sums = wasm_i32x4_add(sums, wasm_i32x4_add(x[0], x[1]));
    const v128_t steps = wasm_i16x8_narrow_i32x4(x[0], x[1]);
    if (takes_int16) {
      wasm_v128_store(to + 2 * i, steps);
    } else {
      const v128_t bytes = wasm_i8x16_shuffle(steps, steps, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
      wasm_v128_store64_lane(to + i, wasm_i8x16_add(bytes, offset), 0);
    }
  }
  sums = wasm_i32x4_add(sums, wasm_i64x2_shuffle(sums, sums, 1, 0));
  return wasm_i32x4_extract_lane(sums, 0) + wasm_i32x4_extract_lane(sums, 1);
}

static int8_t* section_of_row(const Job* job, int32_t row, int32_t section) {
  return job->values + row * job->row_bytes + ((size_t)section * job->layout.section_depth << job->format->takes_int16);
}

// An item is a row of the group.
static void quantize_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const ByteLayout* layout = &job->layout;
  for (int32_t row = begin; row < end; row++) {
    const float* from = job->product->a.data + (size_t)(job->group.begin + row) * layout->depth;
    const ByteRange range = job->range ? *job->range : range_of(from, layout->depth);
    const int32_t zero_point = range.zero_point > 0 ? range.zero_point < 255 ? (int32_t)range.zero_point : 255 : 0;
    job->scales[row] = range.scale;
    job->parameters[row] = (RowParameters){zero_point - job->format->offset, 1};
    for (int32_t section = 0; section < layout->sections; section++) {
      const int32_t first = section * layout->section_depth;
      job->sums[row * layout->sections + section] =
          (float)quantize_run(job->format, section_of_row(job, row, section), from + first, layout->depth - first,
                              layout->section_depth, range.scale, zero_point);
    }
  }
}

static void subtract_zero_points(float* sums, const float* zero_points, int32_t columns, float row_sum) {
  NO_UNROLL for (int32_t i = 0; i < columns; i += 4) {
    const v128_t excess = wasm_f32x4_mul(splat(row_sum), wasm_v128_load(zero_points + i));
    wasm_v128_store(sums + i, wasm_f32x4_sub(wasm_v128_load(sums + i), excess));
  }
}

// out = clamp(sums * (row_scale * scales) + before), in the order in which ONNX's nodes compute it.
NOINLINE static void scale_row(float* out, const float* sums, const float* scales, const float* before, int32_t columns,
                               float row_scale, const Epilogue* bounds) {
  const v128_t row_scales = splat(row_scale);
  const v128_t low = splat(bounds->low);
  const v128_t high = splat(bounds->high);
  NO_UNROLL for (;; out += 16, sums += 16, scales += 16, before += 16, columns -= 16) {
    OPAQUE(out);
    OPAQUE(sums);
    OPAQUE(scales);
    OPAQUE(before);
    UNROLL for (int i = 0; i < 16; i += 4) {
      const v128_t factors = wasm_f32x4_mul(row_scales, wasm_v128_load(scales + i));
      const v128_t y = wasm_f32x4_add(wasm_f32x4_mul(wasm_v128_load(sums + i), factors), wasm_v128_load(before + i));
      const v128_t clamped = clamp_f32(y, low, high);
      if (columns <= i + 4) {
        store_lanes(out + i, clamped, columns - i);
        return;
      }
      wasm_v128_store(out + i, clamped);
    }
  }
}

// Makes real numbers of one section's sums for some rows. The first section adds the bias, and the last clamps.
static void scale_sums(const Job* job, const ColumnBlock* block, int32_t section, Span rows, float* sums, float* out) {
  static float no_bias[MAX_BLOCK_COLUMNS];
  const ByteLayout* layout = &job->layout;
  const float* bias = block->epilogue->bias ? block->epilogue->bias + block->column : no_bias;
  for (int32_t row = rows.begin; row < rows.end; row++, sums += job->block_columns, out += block->out_stride) {
    if (job->b->has_zero_points) {
      subtract_zero_points(sums, column_zero_points(job->b, layout) + block->column, block->columns,
                           job->sums[row * layout->sections + section]);
    }
    scale_row(out, sums, column_scales(job->b) + block->column, section ? out : bias, block->columns, job->scales[row],
              section == layout->sections - 1 ? block->epilogue : &NO_EPILOGUE);
  }
}

static int32_t count_pieces(const Job* job) { return divide_up(job->group.end - job->group.begin, job->piece_rows); }

// An item is a piece of the group's rows, for one block.
static void multiply_pieces(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const ByteLayout* layout = &job->layout;
  const ByteFormat* format = job->format;
  _Alignas(16) float sums[PIECE_FLOATS];
  for (int32_t item = begin; item < end; item++) {
    const int32_t column = item / count_pieces(job) * job->block_columns;
    const int32_t first = item % count_pieces(job) * job->piece_rows;
    const Span rows = {first, min_i32(first + job->piece_rows, job->group.end - job->group.begin)};
    const ColumnBlock block = {.column = column,
                               .columns = min_i32(job->block_columns, layout->columns - column),
                               .out_stride = layout->columns,
                               .epilogue = job->product->epilogue};
    float* out = job->product->out + (size_t)(job->group.begin + first) * layout->columns + column;
    for (int32_t section = 0; section < layout->sections; section++) {
      for (int32_t row = first, count = 0; row < rows.end; row += count) {
        // Three rows cost less as a tile, whose last row is then garbage that nothing reads.
        count = rows.end - row > 2 ? TILE_ROWS : 1;
        (count > 1 ? format->tile : format->single_row)(
            count, round_up(block.columns, 8), layout->section_depth, section_of_row(job, row, section), job->row_bytes,
            byte_panel(job->b, layout, section, column), sums + (row - first) * job->block_columns,
            job->block_columns * sizeof(float), format->panel_columns * sizeof(float), &NO_EPILOGUE.low,
            job->parameters + row);
      }
      scale_sums(job, &block, section, rows, sums, out);
    }
    finish_piece(&block, rows.end - first, out);
  }
}

Status multiply_bytes(Scratch* scratch, const Gemm* product, const ByteHeader* b, const ByteLayout* layout,
                      const ByteRange* range) {
  Job job = {.product = product, .b = b, .layout = *layout, .format = byte_format(b->format), .range = range};
  ENSURE(job.format, "b does not hold packed weights");
  const Span band = product->band;
  const int32_t rows = band.end - band.begin;
  const int32_t fitting = clamp_i32(BLOCK_BYTES / layout->depth, MIN_BLOCK_COLUMNS, MAX_BLOCK_COLUMNS) & ~7;
  // Threads that have too few rows to share need a block each.
  const int32_t blocks = max_i32(divide_up(layout->columns, fitting), rows < 64 ? parallel_threads() : 1);
  job.block_columns = round_up(divide_up(layout->columns, blocks), 8);
  job.piece_rows = PIECE_FLOATS / job.block_columns / TILE_ROWS * TILE_ROWS;

  job.row_bytes = (size_t)layout->sections * layout->section_depth << job.format->takes_int16;
  const int32_t fitting_rows = max_i32(64, (int32_t)(BLOCK_BYTES / job.row_bytes) * parallel_threads());
  const int32_t group_rows = round_up(divide_up(rows, divide_up(rows, fitting_rows)), TILE_ROWS);
  SCRATCH(scratch, job.values, (double)group_rows * job.row_bytes);
  SCRATCH(scratch, job.parameters, group_rows);
  SCRATCH(scratch, job.scales, group_rows * (1.0 + layout->sections));
  job.sums = job.scales + group_rows;

  const float piece_cycles = (float)(job.piece_rows * job.block_columns) * (1 + (float)layout->depth / 12);
  for (int32_t row = band.begin; row < band.end; row = job.group.end) {
    job.group = (Span){row, row + min_i32(group_rows, band.end - row)};
    parallel_for(job.group.end - row, 30 + (float)layout->depth, quantize_rows, &job);
    parallel_for(divide_up(layout->columns, job.block_columns) * count_pieces(&job),
                 piece_cycles * (float)min_i32(rows, job.piece_rows) / (float)job.piece_rows, multiply_pieces, &job);
  }
  return OK;
}
