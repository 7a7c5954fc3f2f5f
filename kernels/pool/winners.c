#include "kernels/pool/winners.h"

#include "engines/copy/copy.h"
#include "engines/copy/copy_plane.h"
#include "simd/simd.h"

// Channels in one work item of a gradient: a cache line, so that no two threads add to the same one.
#define CHANNEL_GROUP 16

typedef struct {
  const Contest* contest;
  int32_t* maxima;
  int32_t* places;
  bool across_batch;
} Search;

// What a vector's lanes hold: four channels of a pixel, or with fewer channels all those of neighbouring pixels.
typedef struct {
  __i32x4 offsets;  // in the image, from the first lane's element
  __i32x4 channels;
} Lanes;

// The first output pixel of a vector: its image, and the taps of its window that lie inside.
typedef struct {
  const int32_t* image;
  int32_t origins[3];
  Span taps[3];
  int32_t width_step;  // between two taps, in elements
  const Lanes* lanes;
} Site;

ALWAYS_INLINE v128_t best_of_window(bool is_float, const Contest* contest, const Site* site, int32_t channel,
                                    v128_t* best_place) {
  const Window* w = &contest->window;
  const int32_t* filter = contest->filter;
  const bool last_wins_ties = contest->last_wins_ties;
  const int32_t channels = w->channels;
  const int32_t step = site->width_step;
  const int32_t place_step = contest->locates_in_filter ? channels : step;
  v128_t best = is_float ? splat(-__builtin_inff()) : wasm_i32x4_splat(INT32_MIN);
  v128_t places = wasm_i32x4_splat(-1);
  bool is_first = true;
  const Lanes lanes = *site->lanes;
  const bool is_scattered = lanes.offsets[3] != 3;
  const v128_t weight_bytes = lanes.channels * 0x04040404 + 0x03020100;

  for (int32_t i = site->taps[0].begin; i < site->taps[0].end && span_length(site->taps[2]) > 0; i++) {
    for (int32_t j = site->taps[1].begin; j < site->taps[1].end; j++) {
      const int32_t column = site->origins[2] + site->taps[2].begin * w->width.dilation;
      const int32_t row = (site->origins[0] + i) * w->height.in + (site->origins[1] + j * w->height.dilation);
      const int32_t in_image = (row * w->width.in + column) * channels + channel;
      const int32_t in_filter = filter ? (j * w->width.taps + site->taps[2].begin) * channels + channel : 0;
      v128_t place = wasm_i32x4_add(wasm_i32x4_splat(contest->locates_in_filter ? in_filter : in_image),
                                    contest->locates_in_filter ? lanes.channels : lanes.offsets);
      if (is_first) places = place;
      is_first = false;
      NO_UNROLL for (int32_t k = 0; k < span_length(site->taps[2]); k++) {
        const int32_t* at = site->image + in_image + k * step;
        v128_t x = is_scattered ? gather_four(at, at + lanes.offsets[1], at + lanes.offsets[2], at + lanes.offsets[3])
                                : wasm_v128_load(at);
        if (filter) {
          const v128_t weight = wasm_i8x16_swizzle(wasm_v128_load(filter + in_filter + k * channels), weight_bytes);
          x = is_float ? wasm_f32x4_add(x, weight) : wasm_i32x4_add(x, weight);
        }
        const v128_t wins = !is_float        ? wasm_i32x4_gt(x, best)
                            : last_wins_ties ? wasm_f32x4_ge(x, best)
                                             : wasm_f32x4_gt(x, best);
        places = blend(wins, place, places);
        best = is_float ? wasm_f32x4_pmax(best, x) : wasm_i32x4_max(best, x);
        place = wasm_i32x4_add(place, wasm_i32x4_splat(place_step));
      }
    }
  }
  *best_place = places;
  return best;
}

static void search_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Search* search = context;
  const Contest* contest = search->contest;
  const Window* w = &contest->window;
  const Span interior = window_interior(&w->width);
  const int32_t neighbours = w->channels <= 2 && span_length(interior) >= 4 ? 4 / w->channels : 1;
  const Lanes of_one = {{0, 1, 2, 3}, {0, 1, 2, 3}};
  Lanes of_neighbours = of_one;
  if (neighbours > 1) {
    of_neighbours.channels &= w->channels - 1;
    of_neighbours.offsets = (of_one.offsets - of_neighbours.channels) * w->width.stride + of_neighbours.channels;
  }
  for (int32_t item = begin; item < end; item++) {
    const int32_t y = item % w->height.out;
    const int32_t z = item / w->height.out % w->depth.out;
    const int32_t image = item / w->height.out / w->depth.out * window_in_pixels(w) * w->channels;
    const v128_t base = wasm_i32x4_splat(search->across_batch ? image : 0);
    Site site = {contest->x + image,
                 {window_origin(&w->depth, z), window_origin(&w->height, y)},
                 {window_taps_inside(&w->depth, z), window_taps_inside(&w->height, y)},
                 w->height.in > 0 && w->width.dilation < w->width.in ? w->width.dilation * w->channels : 0,
                 NULL};
    for (int32_t x = 0, pixels = 1; x < w->width.out; x += pixels) {
      pixels = x >= interior.begin && x <= interior.end - neighbours ? neighbours : 1;
      site.lanes = pixels > 1 ? &of_neighbours : &of_one;
      site.origins[2] = window_origin(&w->width, x);
      site.taps[2] = window_taps_inside(&w->width, x);
      for (int32_t channel = 0; channel < w->channels; channel += 4) {
        v128_t places;
        const v128_t best = contest->is_float ? best_of_window(true, contest, &site, channel, &places)
                                              : best_of_window(false, contest, &site, channel, &places);
        const int32_t index = (item * w->width.out + x) * w->channels + channel;
        if (search->maxima) store_lanes(search->maxima + index, best, pixels * w->channels - channel);
        places = wasm_i32x4_add(places, wasm_v128_andnot(base, wasm_i32x4_shr(places, 31)));
        if (search->places) store_lanes(search->places + index, places, pixels * w->channels - channel);
      }
    }
  }
}

static float taps_inside_at_most(const WindowAxis* axis) { return (float)min_i32(axis->taps, axis->in); }

void find_winners(const Contest* contest, int32_t* maxima, int32_t* places, bool across_batch) {
  Contest turned = *contest;
  Window* w = &turned.window;
  // One column lies in memory as one row does, and so do its taps.
  if (w->width.in == 1 && w->width.out == 1 && w->width.taps == 1) swap_height_and_width(w);
  const float taps = taps_inside_at_most(&w->depth) * taps_inside_at_most(&w->height) * taps_inside_at_most(&w->width);
  parallel_for(w->batch * w->depth.out * w->height.out, (float)w->width.out * (20 + (float)w->channels * (4 + taps)),
               search_rows, &(Search){&turned, maxima, places, across_batch});
}

// Only winners of the same image and channel can meet, so those are summed by one task, in order.
typedef struct {
  const float* dy;
  const int32_t* places;
  int32_t pixels;  // that are summed together
  int32_t channels;
  int32_t groups;
  float* gradient;
  double* long_sums;  // take the place of `gradient` for a filter, to which a whole batch adds
} Routing;

static void route_groups(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Routing r = *(const Routing*)context;
  // Neighbouring groups of an image go together, so that dy is read in order.
  for (int32_t item = begin, next = 0; item < end; item = next) {
    const int32_t image = item / r.groups;
    next = min_i32(end, (image + 1) * r.groups);
    const int32_t first = (item - image * r.groups) * CHANNEL_GROUP;
    const int32_t last = min_i32(r.channels, (next - image * r.groups) * CHANNEL_GROUP);
    for (int32_t pixel = image * r.pixels; pixel < (image + 1) * r.pixels; pixel++) {
      const int32_t* places = r.places + pixel * r.channels;
      const float* dy = r.dy + pixel * r.channels;
      if (places[first] < 0) continue;
      if (r.long_sums) {
        for (int32_t i = first; i < last; i++) r.long_sums[places[i]] += dy[i];
      } else {
        for (int32_t i = first; i < last; i++) r.gradient[places[i]] += dy[i];
      }
    }
  }
}

Status route_to_winners(Scratch* scratch, const Contest* contest, const Tensor* dy, const Tensor* gradient) {
  zero_tensor(gradient);
  if (dy->size == 0) return OK;
  const Window* w = &contest->window;
  const int32_t images = contest->locates_in_filter ? 1 : w->batch;
  int32_t* places = NULL;
  SCRATCH(scratch, places, dy->size);
  find_winners(contest, NULL, places, !contest->locates_in_filter);

  Routing routing = {
      dy->data,       places, dy->size / w->channels / images, w->channels, divide_up(w->channels, CHANNEL_GROUP),
      gradient->data, NULL};
  if (contest->locates_in_filter) {
    SCRATCH(scratch, routing.long_sums, gradient->size);
    FILL_ZEROS(routing.long_sums, gradient->size);
  }
  parallel_for(images * routing.groups, 2.0F * (float)routing.pixels * (float)min_i32(CHANNEL_GROUP, w->channels),
               route_groups, &routing);
  if (!routing.long_sums) return OK;
  for (int32_t i = 0; i < gradient->size; i++) routing.gradient[i] = (float)routing.long_sums[i];
  return OK;
}
