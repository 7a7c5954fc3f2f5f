#include "engines/gemm/method.h"

#include <stdio.h>

#include "engines/gemm/gemm.h"
#include "engines/gemm/rounded.h"

// Any deeper product is summed in sections.
#define MAX_DEPTH 8192
// The instructions that it takes to pack a small matrix and to start a tile.
#define TILE_OVERHEAD 700
// Shorter dot products are mostly sums across lanes, which a narrow tile shares among rows.
#define LONG_DOT 64

const Format* choose_format(int32_t taps, int32_t run, int32_t columns) {
  // A narrow tile ends in sums across lanes, which a short depth does not repay.
  return columns <= 4 && run >= 3 && taps * run >= 8 * columns ? &NARROW_FORMAT : &WIDE_FORMAT;
}

// In cycles, for one tile of rows, as measured on x86 with FMA. The weights come from far caches.
float rounded_share(uint32_t options, int32_t rows, int32_t taps, int32_t run, int32_t columns) {
  const float depth = (float)taps * (float)run;
  if (!(options & OPTION_REDUCED_PRECISION) || !is_x86() || depth > MAX_ROUNDED_DEPTH || columns < PANEL_COLUMNS)
    return 1;
  const float panels = (float)divide_up(columns, PANEL_COLUMNS);
  const float tiles = (float)rows / TILE_ROWS;
  const float gathering = taps > 1 ? 0.7F * depth + 18 * (float)taps : 0;
  const float exact = panels * (tiles * (4 * depth + 12) + 4 * depth);
  const float rounded = panels * (tiles * (2.85F * depth + 22) + 2 * depth) + tiles * (2.2F * depth + 35 + gathering);
  return rounded + 2000 < 0.95F * exact ? rounded / exact : 1;
}

static bool rounding_pays(const Gemm* product, int32_t taps) {
  // With a matrix for each product, one example's extreme values would decide for the others.
  if (product->batches > 1 || product->b.reversed_taps || product->a.transposed) return false;
  return rounded_share(product->options, product->rows, taps, product->depth / taps, product->columns) < 1;
}

// A product that uses each weight only a few times does not repay packing them.
static Driver choose_driver(const Gemm* product, int32_t depth) {
  const bool has_few_rows = product->rows <= FEW_ROWS;
  const bool is_column = product->columns == 1;
  const double tiny_cost = (double)product->rows * divide_up(product->columns, 4) * (8.0 * depth + 16);
  const bool is_tiny = tiny_cost < TILE_OVERHEAD + (double)depth * product->columns;
  const bool run_along_depth = column_stride_of(&product->a) == 1 && row_stride_of(&product->b) == 1;
  if (run_along_depth && (has_few_rows || (is_column && (is_tiny || depth >= LONG_DOT)))) return DRIVER_DOTS;
  if (is_tiny && (product->columns <= 16 || !has_few_rows) && depth < LONG_DOT) return DRIVER_TINY;
  if (has_few_rows && !product->b.transposed) return DRIVER_ROW_SUMS;
  return is_column && product->a.transposed ? DRIVER_COLUMN_SUMS : DRIVER_TILES;
}

GemmMethod choose_gemm_method(const Gemm* product) {
  if (product->depth == 0) return (GemmMethod){.driver = DRIVER_ZEROS};
  if (product->integers) return (GemmMethod){.driver = DRIVER_TILES, .format = &INTEGER_FORMAT};
  const bool is_located = product->taps > 0;
  const int32_t taps = is_located ? product->taps : 1;
  GemmMethod method = {.is_rounded = rounding_pays(product, taps),
                       .in_sections = !is_located && product->depth > MAX_DEPTH};
  const int32_t run = method.in_sections ? SECTION_DEPTH : product->depth / taps;
  method.driver = is_located ? DRIVER_TILES : choose_driver(product, run);
  if (method.driver != DRIVER_TILES) return method;
  method.format = choose_format(taps, run, product->columns);
  method.run = method.format->depends_on_taps && taps > 1 ? run : 0;
  return method;
}

const char* gemm_method_name(const GemmMethod* method) {
  static const char* const DRIVERS[] = {" tiles", "dots", "tiny", "row sums", "column sums", "zeros"};
  static char name[80];
  const int length = snprintf(name, sizeof name, "%s%s%s%s", method->is_rounded ? "rounded tiles, or " : "",
                              method->format ? method->format->name : "", DRIVERS[method->driver],
                              method->in_sections ? " in sections" : "");
  if (method->run) (void)snprintf(name + length, sizeof name - length, " on runs of %d", method->run);
  return name;
}
