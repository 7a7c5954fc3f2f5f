#include "kernels/conv/winograd/cost.h"

#include "engines/gemm/tile.h"
#include "kernels/conv/winograd/filter.h"

// For each weight. A model's come from main memory, and little of that overlaps with arithmetic.
#define FETCH_CYCLES 0.3
// The choice must not depend on the weight cache, so each call is charged a share of the filter's transform.
#define FILTER_TRANSFORM_CYCLES 0.1
// What is left of the direct algorithm's time with 16-bit products, which Winograd's error rules out.
#define REDUCED_SHARE 0.78
// A shallower panel would be too short for combine_taps.
#define MIN_DEPTH 4
#define MIN_NARROW_DEPTH 16

double product_cycles(double rows, double depth, int32_t columns) {
  const double narrowing = depth < 8 * columns || columns > 4 ? 1 : columns > 2 ? 0.55 : 0.3;
  return __builtin_ceil(rows / TILE_ROWS) * divide_up(columns, PANEL_COLUMNS) * (4 * narrowing * depth + 10);
}

double transform_cycles(int32_t points, int32_t channels) { return points * (2 + 2.2 * divide_up(channels, 4)); }

bool choose_tiling(const Convolution* conv, Tiling* best) {
  const Window* w = &conv->window;
  const int32_t columns = conv->out_channels;
  const double depth = (double)window_taps(w) * w->channels;
  const bool is_reduced = conv->options & OPTION_REDUCED_PRECISION && columns >= PANEL_COLUMNS && is_x86();
  const double direct =
      (is_reduced ? REDUCED_SHARE : 1) * product_cycles((double)w->batch * window_out_pixels(w), depth, columns);
  // Winograd must win clearly, to be worth its rounding error and its memory.
  const double most = 0.85 * (direct + FETCH_CYCLES * depth * columns) - 3000;
  double least = most;
  for (int32_t i = 0; i < WINOGRAD_AXIS_COUNT * WINOGRAD_AXIS_COUNT; i++) {
    Tiling tiling;
    if (!tile_window(w, &WINOGRAD_AXES[i / WINOGRAD_AXIS_COUNT], &WINOGRAD_AXES[i % WINOGRAD_AXIS_COUNT], &tiling) ||
        tiling.depth < (columns > 4 ? MIN_DEPTH : MIN_NARROW_DEPTH)) {
      continue;
    }
    const double tiles = (double)w->batch * tiling.tiles_down * tiling.tiles_across;
    const double cycles =
        tiling.points * product_cycles(tiles, tiling.depth, columns) +
        (FETCH_CYCLES + FILTER_TRANSFORM_CYCLES) * matrix_count(&tiling) * tiling.depth * columns +
        tiles * (transform_cycles(tiling.points, input_width(&tiling)) + transform_cycles(tiling.points, columns));
    if (cycles >= least) continue;
    least = cycles;
    *best = tiling;
  }
  return least < most;
}
