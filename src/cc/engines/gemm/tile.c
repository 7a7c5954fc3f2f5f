// Covers rows with microkernels.
#include "engines/gemm/tile.h"

#include <math.h>

#include "base/options.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/microkernels.h"

// A piece has at most this many rows before its remainder.
#define PIECE_ROWS 132
#define MAX_PIECE_ROWS (PIECE_ROWS + 2 * TALL_ROWS)

// The NaN that x86 makes is negative, and that of other processors is positive.
bool is_x86(void) {
  static volatile const float INFINITE = INFINITY;
  const float first = INFINITE;
  return signbit(first - INFINITE);
}

// Whether to multiply as on a processor with 32 vector registers.
static bool has_many_registers(uint32_t options) { return options & OPTION_TALL_TILE || !is_x86(); }

int32_t tile_rows(const Packed* packed, uint32_t options) {
  const bool fits = !(options & OPTION_SHORT_TILE) && (options & OPTION_ORDERED_LOADS || has_many_registers(options));
  return fits && packed->format->tall_tiles ? packed->format->tall_rows : TILE_ROWS;
}

int32_t rows_of_piece(const ColumnBlock* block, int32_t left) {
  const int32_t wanted = block->epilogue->steps ? divide_up(PIECE_FLOATS, block->columns) : PIECE_ROWS;
  const int32_t rows = round_up(min_i32(wanted, PIECE_ROWS), tile_rows(block->packed, block->options));
  return left < rows + TILE_ROWS ? left : rows;
}

static void run_tiles(Microkernel* kernel, TileCall call, int32_t first_row, int32_t tiles) {
  call.runs += first_row;
  call.out += first_row * call.out_stride;
  call.tiles = tiles;
  kernel(&call);
}

// How many tall tiles to take, so that short ones can cover the remaining rows. If the tall tile's height is even, an
// odd row is left over whatever the count, and is put up with.
static int32_t count_tall_tiles(int32_t rows, int32_t tall_rows) {
  const int32_t unavoidable = tall_rows % 2 ? 0 : rows % 2;
  for (int32_t tiles = rows / tall_rows; tiles >= 0; tiles--) {
    const int32_t left_over = (rows - tiles * tall_rows) % TILE_ROWS;
    if (left_over == unavoidable) return tiles;
  }
  return rows / tall_rows;
}

// Makes a tile of one row four times over, for a format that has no microkernel for single rows.
static void repeat_row_as_tile(Microkernel* kernel, TileCall call, int32_t row) {
  const float* run = call.runs[row];
  call.runs = (const float* [TILE_ROWS]){run, run, run, run};
  call.out += row * call.out_stride;
  call.out_stride = 0;
  run_tiles(kernel, call, 0, 1);
}

static void cover_rows(const ColumnBlock* block, const TileCall* call, int32_t rows) {
  const Format* format = block->packed->format;
  int32_t row = 0;
  if (tile_rows(block->packed, block->options) > TILE_ROWS) {
    const bool is_bare = format->bare_tall_tiles && !has_bias_or_bounds(block->epilogue) && call->taps == 1 &&
                         has_many_registers(block->options);
    const int32_t tiles = count_tall_tiles(rows, format->tall_rows);
    run_tiles(is_bare ? format->bare_tall_tiles : format->tall_tiles, *call, 0, tiles);
    row = tiles * format->tall_rows;
  }
  const int32_t left = (rows - row) % TILE_ROWS;
  if (rows - row >= TILE_ROWS) run_tiles(format->short_tiles, *call, row, (rows - row) / TILE_ROWS);
  if (left == 0) return;
  // A single row costs about 3/8 of a tile, and takes its panels in fours.
  const bool are_singles_cheaper =
      format->single_rows && 3 * left * round_up(call->panel_count, ROW_PANELS) <= 8 * call->panel_count;
  if (rows >= TILE_ROWS && !are_singles_cheaper) {
    // This tile overlaps the one before it.
    run_tiles(format->short_tiles, *call, rows - TILE_ROWS, 1);
  } else if (format->single_rows) {
    run_tiles(format->single_rows, *call, rows - left, left);
  } else {
    for (row = 0; row < rows; row++) repeat_row_as_tile(format->short_tiles, *call, row);
  }
}

void multiply_piece(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out) {
  static const float ZEROS[PANEL_COLUMNS];
  const Packed* packed = block->packed;
  const Epilogue* epilogue = block->epilogue;
  if (packed->format->any_tile) {
    for (int32_t row = 0; row < rows; row += TILE_ROWS) {
      packed->format->any_tile(block, runs + row, pitch, min_i32(TILE_ROWS, rows - row), out + row * block->out_stride);
    }
    return;
  }
  TileCall call = {
      .runs = runs,
      .pitch = pitch,
      .taps = packed->taps,
      .run = packed->run,
      .panels = block->panels,
      .panel_count = block->columns / PANEL_COLUMNS,
      .panel_floats = (int32_t)packed_panel_floats(packed),
      .bias = epilogue->bias ? epilogue->bias + block->column : ZEROS,
      .bias_step = epilogue->bias ? PANEL_COLUMNS : 0,
      .out = out,
      .out_stride = block->out_stride,
      .clamps = has_bounds(epilogue),
      .low = splat(epilogue->low),
      .high = splat(epilogue->high),
  };
  if (call.panel_count > 0) cover_rows(block, &call, rows);
  const int32_t left = block->columns % PANEL_COLUMNS;
  if (left == 0) return;
  // A panel that is not full goes through a buffer.
  _Alignas(16) float edge[MAX_PIECE_ROWS * PANEL_COLUMNS];
  call.panels += call.panel_count * call.panel_floats;
  call.bias += call.panel_count * call.bias_step;
  call.panel_count = 1;
  call.out = edge;
  call.out_stride = PANEL_COLUMNS;
  cover_rows(block, &call, rows);
  copy_matrix(out + block->columns - left, row_major(block->out_stride), edge, row_major(PANEL_COLUMNS), rows, left);
}

void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out) {
  const float* runs[MAX_PIECE_ROWS];
  for (int32_t count = 0; rows > 0; rows -= count, out += count * block->out_stride) {
    count = rows_of_piece(block, rows);
    NO_UNROLL for (int32_t row = 0; row < count; row++, a += a_stride) runs[row] = a;
    multiply_piece(block, runs, 0, count, out);
    finish_piece(block, count, out);
  }
}
