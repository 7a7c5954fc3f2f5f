// Covers rows with microkernels.
#include "engines/gemm/tile.h"

#include <math.h>

#include "base/options.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/microkernels.h"

// A piece has about this many results, and at most this many rows before its remainder.
#define PIECE_FLOATS 2560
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
  if (!fits || packed->narrow || packed->integers) return TILE_ROWS;
  return packed->rounded ? ROUNDED_TALL_ROWS : TALL_ROWS;
}

int32_t rows_of_piece(const ColumnBlock* block, int32_t left) {
  const int32_t wanted = epilogue_is_clamp(block->epilogue) ? PIECE_ROWS : divide_up(PIECE_FLOATS, block->columns);
  const int32_t rows = round_up(min_i32(wanted, PIECE_ROWS), tile_rows(block->packed, block->options));
  return left < rows + TILE_ROWS ? left : rows;
}

static void run_tiles(Microkernel* kernel, Pass pass, int32_t first_row, int32_t tiles) {
  pass.runs += first_row;
  pass.out += first_row * pass.out_stride;
  pass.tiles = tiles;
  kernel(&pass);
}

static void cover_rows(const ColumnBlock* block, const Pass* pass, int32_t rows) {
  const Packed* packed = block->packed;
  if (block->is_streamed) return streamed_tile(pass);
  int32_t row = 0;
  const int32_t tall = tile_rows(packed, block->options);
  if (tall > TILE_ROWS) {
    const bool is_bare = !has_bias_or_bounds(block->epilogue) && pass->taps == 1 && has_many_registers(block->options);
    // Short tiles take the place of a few tall ones, if then no row is left over.
    int32_t tiles = rows / tall;
    while (tiles >= 0 && (rows - tiles * tall) % TILE_ROWS > (tall % 2 ? 0 : 1)) tiles--;
    if (tiles < 0) tiles = rows / tall;
    run_tiles(packed->rounded ? rounded_tall_tiles : is_bare ? bare_tall_tiles : tall_tiles, *pass, 0, tiles);
    row = tiles * tall;
  }
  Microkernel* kernel = packed->rounded ? rounded_tiles : packed->integers ? integer_tiles : short_tiles;
  const int32_t left = (rows - row) % TILE_ROWS;
  if (rows - row >= TILE_ROWS) run_tiles(kernel, *pass, row, (rows - row) / TILE_ROWS);
  if (left == 0) return;
  // The last rows go one by one, unless a tile that overlaps the one before costs less.
  if (rows >= TILE_ROWS &&
      (packed->integers || 3 * left * round_up(pass->panel_count, ROW_PANELS) > 8 * pass->panel_count)) {
    run_tiles(kernel, *pass, rows - TILE_ROWS, 1);
  } else if (!packed->integers) {
    run_tiles(packed->rounded ? rounded_rows : single_rows, *pass, rows - left, left);
  } else {
    for (row = 0; row < rows; row++) {
      Pass repeated = *pass;
      repeated.runs = (const float* [TILE_ROWS]){pass->runs[row], pass->runs[row], pass->runs[row], pass->runs[row]};
      repeated.out += row * pass->out_stride;
      repeated.out_stride = 0;
      run_tiles(kernel, repeated, 0, 1);
    }
  }
}

void multiply_piece(const ColumnBlock* block, const float* const* runs, int32_t pitch, int32_t rows, float* out) {
  static const float ZEROS[PANEL_COLUMNS];
  const Packed* packed = block->packed;
  const Epilogue* epilogue = block->epilogue;
  if (packed->narrow) {
    for (int32_t row = 0; row < rows; row += TILE_ROWS) {
      narrow_tile(block, runs + row, pitch, min_i32(TILE_ROWS, rows - row), out + row * block->out_stride);
    }
    return;
  }
  Pass pass = {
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
  if (pass.panel_count > 0) cover_rows(block, &pass, rows);
  const int32_t left = block->columns % PANEL_COLUMNS;
  if (left == 0) return;
  // A panel that is not full goes through a buffer.
  _Alignas(16) float edge[MAX_PIECE_ROWS * PANEL_COLUMNS];
  pass.panels += pass.panel_count * pass.panel_floats;
  pass.bias += pass.panel_count * pass.bias_step;
  pass.panel_count = 1;
  pass.out = edge;
  pass.out_stride = PANEL_COLUMNS;
  cover_rows(block, &pass, rows);
  copy_plane(out + block->columns - left, edge,
             &(Plane){rows, left, 4, (int32_t)(4U * block->out_stride), 4, 4 * PANEL_COLUMNS, 4});
}

void multiply_rows(const ColumnBlock* block, const float* a, int32_t a_stride, int32_t rows, float* out) {
  const float* runs[MAX_PIECE_ROWS];
  for (int32_t count = 0; rows > 0; rows -= count, out += count * block->out_stride) {
    count = rows_of_piece(block, rows);
    NO_UNROLL for (int32_t row = 0; row < count; row++, a += a_stride) runs[row] = a;
    multiply_piece(block, runs, 0, count, out);
    activate_piece(block, count, out);
  }
}
