// How an image is cut into tiles, and the transform of their inputs.
//
// A stride that no axis has is folded into the channels: with a stride of 2, each 2 x 2 pixels count as one, and the
// filter has half the taps.
#pragma once

#include "base/scratch.h"
#include "engines/window.h"
#include "kernels/conv/winograd/axis.h"

// Of both axes together. Beyond 6 x 6, the rounding error grows several times.
#define MAX_MATRICES 36

typedef struct {
  Window window;
  const WinogradAxis* down;
  const WinogradAxis* across;
  int32_t fold_down;
  int32_t fold_across;
  int32_t depth;  // the channels of a folded pixel
  int32_t points;
  int32_t tiles_down;
  int32_t tiles_across;
} Tiling;

// How many pixels along an axis count as one, or 0 if the axis does not fit.
int32_t fold_of(const WindowAxis* window, const WinogradAxis* axis);

// False if the window does not suit these axes. With `folds_width`, all pixels under a row of the filter count as one,
// though these then overlap, and only the height is transformed.
bool tile_window(const Window* window, const WinogradAxis* down, const WinogradAxis* across, bool folds_width,
                 Tiling* tiling);

// Neighbouring tiles of one row. `y` and `x` are those of the first output.
typedef struct {
  int32_t row;  // through all images
  int32_t image;
  int32_t y;
  int32_t x;
  int32_t tiles;
} Strip;

// The strip that starts at a tile, counted through all images, and has at most `most` tiles.
Strip strip_at(const Tiling* tiling, int32_t tile, int32_t most);

// Room for strips that are transformed along one axis only, which stays in L1.
typedef struct {
  int32_t tiles;
  int32_t floats;
  float* buffers;  // one for each thread
  const float* zeros;
} Strips;

// For the tiles, and for outputs of up to `out_width` channels.
Status take_strips(Scratch* scratch, const Tiling* tiling, int32_t out_width, Strips* strips);

// Some tiles in the transformed domain, as [point][tile][channel].
typedef struct {
  float* data;
  int32_t width;  // between tiles, a multiple of 4
  int32_t plane;  // between points
} Planes;

// The floats that a tile's channels take. Each line of a folded pixel is written in whole vectors.
static inline int32_t input_width(const Tiling* tiling) {
  const int32_t line = tiling->depth / tiling->fold_down;
  return round_up(tiling->depth - line + round_up(line, 4), 4);
}

Status take_planes(Scratch* scratch, double count, int32_t tiles, int32_t width, Planes* planes);

// Transforms the inputs of `tiles` into the first tiles of `to`.
void transform_tiles(const Tiling* tiling, const Strips* strips, int thread, const float* x, Span tiles, Planes to);
