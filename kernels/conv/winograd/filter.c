// Each tap's matrix is packed first. The transform is then the same for every element, whatever the layout.
#include "kernels/conv/winograd/filter.h"

#include "base/parallel.h"
#include "base/weight_cache.h"
#include "engines/copy/copy_plane.h"
#include "simd/simd.h"

// The points that the smallest tile has along an axis.
#define FIRST_POINTS 4

int32_t matrix_slot(const Tiling* tiling, int32_t down, int32_t across) {
  const int32_t row = matrix_of_point(tiling->down, down);
  const int32_t column = matrix_of_point(tiling->across, across);
  const int32_t width = tiling->across->matrices;
  const int32_t first_rows = min_i32(tiling->down->matrices, FIRST_POINTS);
  const int32_t first_columns = min_i32(width, FIRST_POINTS);
  if (row >= first_rows) return row * width + column;
  if (column < first_columns) return row * first_columns + column;
  return first_rows * first_columns + row * (width - first_columns) + column - first_columns;
}

int32_t matrix_count(const Tiling* tiling) {
  const int32_t rows = min_i32(tiling->down->points, tiling->down->matrices);
  const int32_t columns = rows > FIRST_POINTS ? MAX_POINTS : tiling->across->points;
  return matrix_slot(tiling, rows - 1, min_i32(columns, tiling->across->matrices) - 1) + 1;
}

NOINLINE void combine_taps(float* to, const float* from, int32_t stride, const float* factors, int32_t taps,
                           int32_t count) {
  NO_UNROLL for (int32_t next = 0; next < count; next += COMBINED_FLOATS) {
    const int32_t at = min_i32(next, count - COMBINED_FLOATS);
    v128_t sums[COMBINED_FLOATS / 4] = {0};
    const float* tap = from + at;
    NO_UNROLL for (int32_t t = 0; t < taps; t++, tap += stride) {
      if (factors[t] == 0) continue;
      const v128_t factor = splat(factors[t]);
      IN_ORDER(tap);
      UNROLL for (int v = 0; v < COMBINED_FLOATS / 4; v++) {
        sums[v] = madd(wasm_v128_load(tap + 4 * v), factor, sums[v]);
        IN_ORDER(sums[v]);
      }
    }
    UNROLL for (int v = 0; v < COMBINED_FLOATS / 4; v++) wasm_v128_store(to + at + 4 * v, sums[v]);
  }
}

// The taps, a row of them that is transformed down, and one matrix.
static int32_t buffer_slabs(const Tiling* tiling) { return (tiling->down->taps + 1) * tiling->across->taps + 1; }

void transform_slab(const Filter* filter, int32_t slab, int thread, SlabUser* use, const void* context) {
  const WinogradAxis* down = filter->tiling->down;
  const WinogradAxis* across = filter->tiling->across;
  const Packed* packed = &filter->packed;
  const int32_t slab_panels = SLAB_COLUMNS / packed_panel_columns(packed);
  const Span panels = {slab * slab_panels, min_i32((slab + 1) * slab_panels, packed_panels(packed))};
  const int32_t floats = (panels.end - panels.begin) * (int32_t)packed_panel_floats(packed);
  float* taps = filter->buffers + thread * buffer_slabs(filter->tiling) * filter->slab_floats;
  float* halfway = taps + filter->taps.count * floats;
  float* spare = halfway + across->taps * floats;
  for (int32_t tap = 0; tap < filter->taps.count; tap++) {
    packed->format->pack(taps + tap * floats, filter->taps.data + tap * filter->taps.step, &filter->taps, packed,
                         panels);
  }
  const int32_t row_floats = across->taps * floats;
  const int32_t matrices = matrix_count(filter->tiling);
  for (int32_t i = 0; i < (use ? down->points : min_i32(down->points, down->matrices)); i++) {
    combine_taps(halfway, taps, row_floats, filter->factors[0][matrix_of_point(down, i)], down->taps, row_floats);
    for (int32_t j = 0; j < (use ? across->points : across->matrices); j++) {
      const int32_t slot = matrix_slot(filter->tiling, i, j);
      if (slot >= matrices) break;
      float* to = use ? spare : packed->data + slot * filter->matrix_floats + slab * filter->slab_floats;
      combine_taps(to, halfway, floats, filter->factors[1][matrix_of_point(across, j)], across->taps, floats);
      if (use) use(context, slab, i, j, to);
    }
  }
}

static void store_slabs(const void* context, int32_t begin, int32_t end, int thread) {
  for (int32_t slab = begin; slab < end; slab++) transform_slab(context, slab, thread, NULL, NULL);
}

// Gives each tap the channels of all the pixels that are folded into one, with zeros where the filter ends.
static Status fold_filter(Scratch* scratch, const Convolution* conv, const Tiling* tiling, Matrices* taps) {
  const Window* w = &conv->window;
  const int32_t size = w->channels * conv->out_channels;
  float* folded = NULL;
  SCRATCH(scratch, folded, (double)taps->count * tiling->depth * conv->out_channels);
  FILL_ZEROS(folded, taps->count * taps->step);
  for (int32_t tap = 0; tap < window_taps(w); tap++) {
    const int32_t y = tap / w->width.taps;
    const int32_t x = tap % w->width.taps;
    const int32_t outer = y / tiling->fold_down * tiling->across->taps + x / tiling->fold_across;
    const int32_t inner = y % tiling->fold_down * tiling->fold_across + x % tiling->fold_across;
    copy_bytes(folded + outer * taps->step + inner * size, conv->filter + tap * size, size * sizeof(float));
  }
  taps->data = folded;
  return OK;
}

Status prepare_filter(Scratch* scratch, const Convolution* conv, const Tiling* tiling, double most_bytes,
                      Filter* filter) {
  static const char FORMAT = 0;
  const Window* w = &conv->window;
  Packed* packed = &filter->packed;
  *packed = packed_as(choose_format(1, tiling->depth, conv->out_channels), 1, tiling->depth, conv->out_channels);
  const double floats = matrix_count(tiling) * packed_floats(packed);
  const WeightLayout layout = {&FORMAT,
                               {w->height.taps, w->width.taps, w->height.stride, w->width.stride, w->channels,
                                conv->out_channels, conv->filter_is_reversed}};
  const CachedWeights cached = weight_cache_get(conv->filter, layout, floats * sizeof(float));
  packed->data = cached.data;
  if (!packed->data && floats * sizeof(float) <= most_bytes) SCRATCH(scratch, packed->data, floats);
  filter->tiling = tiling;
  filter->matrix_floats = packed->data ? (size_t)packed_floats(packed) : 0;
  filter->slab_floats = SLAB_COLUMNS / packed_panel_columns(packed) * (int32_t)packed_panel_floats(packed);
  filter->slabs = divide_up(packed->columns, SLAB_COLUMNS);
  if (cached.is_packed) return OK;

  const Matrices taps = {
      .data = conv->filter, .count = tiling->down->taps * tiling->across->taps, .transposed = conv->filter_is_reversed};
  filter->taps = with_strides(taps, tiling->depth, packed->columns);
  if (tiling->depth > w->channels) TRY(fold_filter(scratch, conv, tiling, &filter->taps));
  if (conv->filter_is_reversed) {
    filter->taps.data += (taps.count - 1) * filter->taps.step;
    filter->taps.step *= -1;
  }
  winograd_tap_factors(tiling->down, filter->factors[0]);
  winograd_tap_factors(tiling->across, filter->factors[1]);
  SCRATCH(scratch, filter->buffers, (double)parallel_threads() * buffer_slabs(tiling) * filter->slab_floats);
  if (packed->data) parallel_for(filter->slabs, (float)floats / (float)filter->slabs, store_slabs, filter);
  return OK;
}
