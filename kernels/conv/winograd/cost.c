#include "kernels/conv/winograd/cost.h"

#include "kernels/conv/winograd/filter.h"

// For each weight. A model's come from main memory, and little of that overlaps with arithmetic.
#define FETCH_CYCLES 0.3
// The choice must not depend on the weight cache, so each call is charged a share of the filter's transform.
#define FILTER_TRANSFORM_CYCLES 0.1
// For each weight's gradient: clearing it, adding to it, and transforming it back.
#define GRADIENT_WEIGHT_CYCLES 1.5
// The direct gradient of the filter transposes the patches, which costs what this many more columns would.
#define TRANSPOSING_COLUMNS 6.0
// A shallower panel would be too short for combine_taps.
#define MIN_DEPTH 4
#define MIN_NARROW_DEPTH 16

double product_cycles(double rows, double depth, int32_t columns) {
  const double narrowing = depth < 8 * columns || columns > 4 ? 1 : columns > 2 ? 0.55 : 0.3;
  return __builtin_ceil(rows / TILE_ROWS) * divide_up(columns, PANEL_COLUMNS) * (4 * narrowing * depth + 10);
}

double transform_cycles(int32_t points, int32_t channels) { return points * (2 + 2.2 * divide_up(channels, 4)); }

// The products of the gradient of the filter sum over the tiles, and give the weights.
static double tiling_cycles(const Tiling* tiling, int32_t columns, bool is_gradient) {
  const double tiles = (double)tiling->window.batch * tiling->tiles_down * tiling->tiles_across;
  const double products = is_gradient ? product_cycles(tiling->depth, tiles, round_up(columns, PANEL_COLUMNS))
                                      : product_cycles(tiles, tiling->depth, columns);
  const double weight_cycles = is_gradient ? GRADIENT_WEIGHT_CYCLES : FETCH_CYCLES + FILTER_TRANSFORM_CYCLES;
  return tiling->points * products + weight_cycles * matrix_count(tiling) * tiling->depth * columns +
         tiles * (transform_cycles(tiling->points, input_width(tiling)) + transform_cycles(tiling->points, columns));
}

static bool can_run(const Tiling* tiling, int32_t columns, bool is_gradient) {
  if (!is_gradient) return tiling->depth >= (columns > 4 ? MIN_DEPTH : MIN_NARROW_DEPTH);
  return tiling->down->transform_slopes && tiling->across->transform_slopes && tiling->depth == tiling->window.channels;
}

// Whether some tile transforms both axes. It rests on the filter alone, so that one transformed filter serves all
// images.
static bool suits_both_axes(const Window* w) {
  Tiling tiling;
  for (int32_t i = 0; i < WINOGRAD_AXIS_COUNT * WINOGRAD_AXIS_COUNT; i++) {
    if (tile_window(w, WINOGRAD_AXES + i / WINOGRAD_AXIS_COUNT, WINOGRAD_AXES + i % WINOGRAD_AXIS_COUNT, false,
                    &tiling))
      return true;
  }
  return false;
}

static bool choose(const Window* w, int32_t columns, bool is_gradient, bool folds_width, double rounding,
                   Tiling* best) {
  const double depth = (double)window_taps(w) * w->channels;
  const double transposing = is_gradient ? 1 + TRANSPOSING_COLUMNS / columns : 1;
  const double direct = transposing * product_cycles((double)w->batch * window_out_pixels(w), depth, columns);
  // Winograd must win clearly, to be worth its rounding error and its memory.
  const double most = __builtin_fmin(0.85, rounding) * (direct + FETCH_CYCLES * depth * columns) - 3000;
  double least = most;
  const WinogradAxis* const end = WINOGRAD_AXES + WINOGRAD_AXIS_COUNT;
  for (const WinogradAxis* down = WINOGRAD_AXES; down < end; down++) {
    if (!fold_of(&w->height, down)) continue;
    for (const WinogradAxis* across = WINOGRAD_AXES; across < end; across++) {
      Tiling tiling;
      if (!tile_window(w, down, across, folds_width, &tiling) || !can_run(&tiling, columns, is_gradient)) continue;
      const double cycles = tiling_cycles(&tiling, columns, is_gradient);
      if (cycles >= least) continue;
      least = cycles;
      *best = tiling;
    }
  }
  return least < most;
}

bool choose_tiling(const Convolution* conv, Tiling* best) {
  const Window* w = &conv->window;
  // Winograd's error rules out 16-bit products, so it has to beat the direct algorithm with them.
  const float rounding = rounded_share(conv->options, w->batch * window_out_pixels(w), w->height.taps,
                                       w->width.taps * w->channels, conv->out_channels);
  return choose(w, conv->out_channels, false, !conv->filter_is_reversed && !suits_both_axes(w), rounding, best);
}

bool choose_gradient_tiling(const Window* window, int32_t out_channels, Tiling* best) {
  return choose(window, out_channels, true, false, 1, best);
}
