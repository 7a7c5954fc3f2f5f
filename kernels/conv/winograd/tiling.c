#include "kernels/conv/winograd/tiling.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"

#define STRIP_BYTES (16 * 1024)
// More would fold into pixels too large for an int32 to count a tile's floats.
#define MAX_DEPTH (1 << 20)

int32_t fold_of(const WindowAxis* window, const WinogradAxis* axis) {
  const int32_t fold = axis->stride == 1 ? window->stride : 1;
  const bool fits = window->dilation == 1 && (axis->stride == 1 || window->stride == axis->stride) &&
                    window->taps >= fold && divide_up(window->taps, fold) == axis->taps;
  // The last tile reads past the last window.
  return fits && ((double)window->out + 2 * MAX_POINTS) * window->stride < INT32_MAX ? fold : 0;
}

bool tile_window(const Window* window, const WinogradAxis* down, const WinogradAxis* across, bool folds_width,
                 Tiling* tiling) {
  const int32_t fold_down = fold_of(&window->height, down);
  WindowAxis width = window->width;
  if (folds_width && width.taps > width.stride) width.stride = width.taps;
  const int32_t fold_across = fold_down ? fold_of(&width, across) : 0;
  const double depth = (double)fold_down * fold_across * window->channels;
  if (window->spatial_rank != 2 || depth == 0 || depth > MAX_DEPTH ||
      down->matrices * across->matrices > MAX_MATRICES) {
    return false;
  }
  *tiling = (Tiling){
      .window = *window,
      .down = down,
      .across = across,
      .fold_down = fold_down,
      .fold_across = fold_across,
      .depth = (int32_t)depth,
      .points = down->points * across->points,
      .tiles_down = divide_up(window->height.out, down->outputs),
      .tiles_across = divide_up(window->width.out, across->outputs),
  };
  return true;
}

Strip strip_at(const Tiling* tiling, int32_t tile, int32_t most) {
  const int32_t column = tile % tiling->tiles_across;
  const int32_t row = tile / tiling->tiles_across;
  return (Strip){row, row / tiling->tiles_down, row % tiling->tiles_down * tiling->down->outputs,
                 column * tiling->across->outputs, min_i32(most, tiling->tiles_across - column)};
}

Status take_strips(Scratch* scratch, const Tiling* tiling, int32_t out_width, Strips* strips) {
  const Window* w = &tiling->window;
  // What neighbouring tiles share, where the width is folded.
  const int32_t overlap = max_i32(0, tiling->fold_across - w->width.stride) * w->channels;
  const int32_t width = max_i32(round_up(input_width(tiling) - overlap, 4), out_width);
  const int32_t fitting =
      STRIP_BYTES / (int32_t)sizeof(float) / width / (tiling->down->points * tiling->across->outputs);
  strips->tiles = clamp_i32(fitting, 1, tiling->tiles_across);
  const double line = (double)strips->tiles * tiling->across->points * width + round_up(overlap, 4) + 16;
  float* zeros = NULL;
  SCRATCH(scratch, zeros, line * (1 + parallel_threads() * (tiling->down->points + 1)));
  FILL_ZEROS(zeros, line);
  strips->zeros = zeros;
  strips->buffers = zeros + (int32_t)line;
  strips->floats = (int32_t)line * (tiling->down->points + 1);
  return OK;
}

Status take_planes(Scratch* scratch, double count, int32_t tiles, int32_t width, Planes* planes) {
  // A cache line more, so that the points of one tile do not all fall into one cache set.
  const double plane = (double)tiles * width + 16;
  SCRATCH(scratch, planes->data, count * plane);
  planes->width = width;
  planes->plane = (int32_t)plane;
  return OK;
}

// Transforms whole lines down into `buffer`, and then each tile across.
static void transform_strip(const Tiling* tiling, const float* zeros, float* buffer, const float* x, Strip strip,
                            Planes to) {
  const Window* w = &tiling->window;
  const WinogradAxis* across = tiling->across;
  const int32_t channels = w->channels;
  const int32_t pixel = tiling->fold_across * channels;
  const int32_t step = across->outputs * w->width.stride;
  const int32_t left = window_origin(&w->width, strip.x);
  const int32_t columns = (strip.tiles - 1) * step + across->points * tiling->fold_across;
  const int32_t before = clamp_i32(-left, 0, columns);
  const int32_t inside = clamp_i32(w->width.in - max_i32(left, 0), 0, columns - before);
  const int32_t line = round_up(columns * channels + 3, 4);
  const Runs lines = {.count = inside * channels, .repeats = 1, .to_stride = line};
  const Runs tiles = {pixel, strip.tiles, step * channels, to.width, 0, to.plane};
  const float* from[MAX_POINTS];
  for (int32_t phase = 0; phase < tiling->fold_down; phase++) {
    for (int32_t i = 0; i < tiling->down->points; i++) {
      const int32_t y = window_origin(&w->height, strip.y) + i * tiling->fold_down + phase;
      const uint32_t first = ((uint32_t)strip.image * w->height.in + y) * w->width.in + left + before;
      from[i] = (uint32_t)y < (uint32_t)w->height.in && inside ? x + first * channels : zeros;
    }
    tiling->down->transform_input(from, buffer + before * channels, &lines);
    for (int32_t i = 0; i < tiling->down->points; i++) {
      float* half_done = buffer + i * line;
      if (before) FILL_ZEROS(half_done, before * channels);
      if (before + inside < columns)
        FILL_ZEROS(half_done + (before + inside) * channels, (columns - before - inside) * channels);
      for (int32_t j = 0; j < across->points; j++) from[j] = half_done + j * pixel;
      across->transform_input(from, to.data + i * across->points * to.plane + phase * pixel, &tiles);
    }
  }
}

void transform_tiles(const Tiling* tiling, const Strips* strips, int thread, const float* x, Span tiles, Planes to) {
  while (tiles.begin < tiles.end) {
    const Strip strip = strip_at(tiling, tiles.begin, min_i32(strips->tiles, tiles.end - tiles.begin));
    transform_strip(tiling, strips->zeros, strips->buffers + thread * strips->floats, x, strip, to);
    tiles.begin += strip.tiles;
    to.data += strip.tiles * to.width;
  }
}
