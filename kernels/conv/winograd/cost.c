#include "kernels/conv/winograd/cost.h"

#include "engines/gemm/pack.h"
#include "kernels/conv/winograd/axis.h"

double product_cycles(double rows, double depth, int32_t columns) {
  return __builtin_ceil(rows / TILE_ROWS) * divide_up(columns, PANEL_COLUMNS) * (4 * depth + 10);
}

double transform_cycles(int32_t points, int32_t channels) { return points * (5 + 2.4 * divide_up(channels, 4)); }

// A model's weights come from main memory, at about 5 bytes a cycle, and little of that overlaps with arithmetic.
static double weight_cycles(double taps, const Convolution* conv) {
  return 0.5 * taps * conv->window.channels * conv->out_channels;
}

bool winograd_choose_tile(const Convolution* conv, int32_t* points_down, int32_t* points_across) {
  const Window* w = &conv->window;
  const double pixels = (double)w->batch * window_out_pixels(w);
  const double taps = window_taps(w);
  const double narrowing = conv->out_channels <= 2 ? 0.3 : conv->out_channels <= 4 ? 0.55 : 1;
  // Winograd must win clearly, to be worth its rounding error and its memory.
  double best =
      0.85 * (narrowing * product_cycles(pixels, taps * w->channels, conv->out_channels) + weight_cycles(taps, conv)) -
      5000;
  *points_down = 0;
  for (int32_t down = 1; down <= MAX_POINTS; down++) {
    const int32_t rows = winograd_outputs(w->height.taps, down);
    for (int32_t across = 1; rows && across <= MAX_POINTS && down * across <= MAX_TILE_POINTS; across++) {
      const int32_t columns = winograd_outputs(w->width.taps, across);
      if (!columns) continue;
      const int32_t points = down * across;
      const double tiles = (double)w->batch * divide_up(w->height.out, rows) * divide_up(w->width.out, columns);
      const double cycles =
          points * product_cycles(tiles, w->channels, conv->out_channels) + weight_cycles(points, conv) +
          tiles * (transform_cycles(points, w->channels) + transform_cycles(points, conv->out_channels));
      if (cycles >= best) continue;
      best = cycles;
      *points_down = down;
      *points_across = across;
    }
  }
  return *points_down > 0;
}
