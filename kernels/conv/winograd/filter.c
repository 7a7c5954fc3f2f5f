#include "kernels/conv/winograd/filter.h"

#include "base/parallel.h"
#include "base/weight_cache.h"
#include "engines/copy/copy_plane.h"

// The input channels that are transformed at once, in L1.
#define FILTER_BLOCK 16

typedef struct {
  const WinogradAxis* down;
  const WinogradAxis* across;
  int32_t points;
  const float* taps;
  Packed filter;
} Job;

// An item is one panel. Its taps are packed first, so that both transforms run along contiguous memory.
static void transform_filter(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  enum { RUN = FILTER_BLOCK * PANEL_COLUMNS };
  const Job* job = context;
  const int32_t channels = job->filter.run;
  const int32_t columns = job->filter.columns;
  const int32_t matrix_floats = (int32_t)packed_floats(&job->filter);
  const int32_t panel_floats = (int32_t)packed_panel_floats(&job->filter);
  const int32_t width = job->across->taps;
  _Alignas(16) float taps[MAX_TILE_POINTS * RUN];
  _Alignas(16) float halfway[MAX_TILE_POINTS * RUN];
  for (int32_t panel = begin; panel < end; panel++) {
    const int32_t column = panel * PANEL_COLUMNS;
    float* packed = job->filter.data + panel * panel_floats;
    for (int32_t point = 0; point < job->points; point++) FILL_ZEROS(packed + point * matrix_floats, 8);
    for (int32_t c = 0; c < channels; c += FILTER_BLOCK) {
      const int32_t count = min_i32(FILTER_BLOCK, channels - c);
      const int32_t run = count * PANEL_COLUMNS;
      for (int32_t tap = 0; tap < job->down->taps * width; tap++) {
        pack_rows(taps + tap * run, job->taps + (tap * channels + c) * columns + column, count, columns,
                  columns - column);
      }
      winograd_transform_filter(job->down, taps, width * run, halfway, width * run, width * run);
      for (int32_t i = 0; i < job->down->points; i++) {
        float* to = packed + i * job->across->points * matrix_floats + (c + 1) * PANEL_COLUMNS;
        winograd_transform_filter(job->across, halfway + i * width * run, run, to, matrix_floats, run);
      }
    }
  }
}

Status winograd_filter(Scratch* scratch, const Convolution* conv, const WinogradAxis* down, const WinogradAxis* across,
                       Packed* filter) {
  static const char FORMAT = 0;
  *filter = (Packed){.taps = 1, .run = conv->window.channels, .columns = conv->out_channels};
  const int32_t points = down->points * across->points;
  const double floats = points * packed_floats(filter);
  const WeightLayout layout = {
      &FORMAT,
      {down->taps, down->points, across->taps, across->points, filter->run, filter->columns, conv->filter_is_reversed}};
  const CachedWeights cached = weight_cache_get(conv->filter, layout, floats * sizeof(float));
  filter->data = cached.data;
  if (cached.is_packed) return OK;
  if (!cached.data) SCRATCH(scratch, filter->data, floats);

  Job job = {down, across, points, conv->filter, *filter};
  const int32_t taps = down->taps * across->taps;
  if (conv->filter_is_reversed) TRY(unreverse_matrix(scratch, &job.taps, taps, taps * filter->run, filter->columns));
  const int32_t panels = divide_up(filter->columns, PANEL_COLUMNS);
  parallel_for(panels, 2 * (float)floats / (float)panels, transform_filter, &job);
  return OK;
}
