// The image is cut into tiles. A group of tiles is transformed, multiplied by the transformed filter in one product
// for each point, and transformed back, while it is in the cache.
#include "kernels/conv/winograd/winograd.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/tile.h"
#include "kernels/conv/winograd/cost.h"
#include "kernels/conv/winograd/filter.h"

// A group's inputs and products should fit L2 together.
#define GROUP_BYTES (256 * 1024)
// Each group reads the whole filter, so it has at least this many tiles. Twice that when the filter outgrows L2.
#define MIN_GROUP_TILES 16
// The half-transformed tiles of a strip stay in L1.
#define STRIP_BYTES (16 * 1024)

typedef struct {
  const Convolution* conv;
  WinogradAxis down;
  WinogradAxis across;
  int32_t points;
  int32_t tiles_down;
  int32_t tiles_across;
  Span lines;
  Span rows;  // of tiles, through all images
  int32_t tiles;
  int32_t out_stride;
  Packed filter;  // of the first point
  const float* zeros;
  Finish finish;
  // Channels, rounded up to whole vectors.
  int32_t in_width;
  int32_t out_width;

  int32_t group_tiles;
  // A group's buffer holds [point][tile][channel] of its inputs, then of its products. These are the point strides.
  int32_t in_plane;
  int32_t out_plane;
  float* groups;
  int32_t strip_tiles;
  int32_t strip_floats;
  float* strips;  // one for each thread
  bool* spoiled;  // for each of `rows`: a NaN or an infinity has spread over one of its tiles
} Job;

typedef struct {
  const Job* job;
  int32_t first_tile;
  int32_t tiles;
  float* inputs;
  float* products;
} Group;

// Neighbouring tiles of one row. `y` and `x` are those of the first output.
typedef struct {
  int32_t row;
  int32_t image;
  int32_t y;
  int32_t x;
  int32_t tiles;
} Strip;

static Strip strip_at(const Job* job, int32_t tile, int32_t most) {
  const int32_t column = tile % job->tiles_across;
  const int32_t row = job->rows.begin + tile / job->tiles_across;
  return (Strip){row, row / job->tiles_down, row % job->tiles_down * job->down.outputs, column * job->across.outputs,
                 min_i32(min_i32(most, job->strip_tiles), job->tiles_across - column)};
}

static void transform_inputs(const void* context, int32_t begin, int32_t end, int thread) {
  const Group* group = context;
  const Job* job = group->job;
  const Window* w = &job->conv->window;
  const int32_t channels = w->channels;
  float* buffer = job->strips + thread * job->strip_floats;
  const float* from[MAX_POINTS];
  while (begin < end) {
    const Strip strip = strip_at(job, group->first_tile + begin, end - begin);
    const int32_t left = strip.x - w->width.pad;
    const int32_t span = strip.tiles * job->across.outputs + job->across.taps - 1;
    const int32_t first = clamp_i32(left, 0, w->width.in);
    const int32_t inside = clamp_i32(left + span, 0, w->width.in) - first;
    const int32_t line_floats = span * channels + 4;
    for (int32_t i = 0; i < job->down.points; i++) {
      const int32_t y = strip.y - w->height.pad + i;
      const bool is_padding = y < 0 || y >= w->height.in;
      from[i] =
          is_padding ? job->zeros : job->conv->x + ((strip.image * w->height.in + y) * w->width.in + first) * channels;
    }
    job->down.transform_input(&job->down, from, buffer, line_floats, inside * channels);

    for (int32_t tile = 0; tile < strip.tiles; tile++, begin++) {
      for (int32_t i = 0; i < job->down.points; i++) {
        for (int32_t j = 0; j < job->across.points; j++) {
          const int32_t x = left + tile * job->across.outputs + j - first;
          from[j] = (uint32_t)x < (uint32_t)inside ? buffer + i * line_floats + x * channels : job->zeros;
        }
        float* to = group->inputs + i * job->across.points * job->in_plane + begin * job->in_width;
        job->across.transform_input(&job->across, from, to, job->in_plane, channels);
      }
    }
  }
}

// A work item is a few panels of one point's product.
#define ITEM_PANELS 4

static int32_t items_per_point(const Job* job) { return divide_up(job->out_width, ITEM_PANELS * PANEL_COLUMNS); }

static void multiply_points(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Group* group = context;
  const Job* job = group->job;
  const size_t matrix_floats = (size_t)packed_floats(&job->filter);
  const size_t panel_floats = (size_t)packed_panel_floats(&job->filter);
  const int32_t items = items_per_point(job);
  for (int32_t item = begin; item < end; item++) {
    const int32_t point = item / items;
    const int32_t panel = item % items * ITEM_PANELS;
    const ColumnBlock block = {
        .packed = &job->filter,
        .panels = job->filter.data + point * matrix_floats + panel * panel_floats,
        .columns = min_i32(ITEM_PANELS * PANEL_COLUMNS, job->out_width - panel * PANEL_COLUMNS),
        .out_stride = job->out_width,
        .epilogue = &NO_EPILOGUE,
    };
    multiply_rows(&block, group->inputs + point * job->in_plane, job->in_width, group->tiles,
                  group->products + point * job->out_plane + panel * PANEL_COLUMNS);
  }
}

static void transform_outputs(const void* context, int32_t begin, int32_t end, int thread) {
  const Group* group = context;
  const Job* job = group->job;
  const Convolution* conv = job->conv;
  const Window* w = &conv->window;
  const int32_t channels = conv->out_channels;
  // Outputs past the image's edge or outside the band go to `discard`.
  float* discard = job->strips + thread * job->strip_floats;
  float* buffer = discard + job->out_width;
  float* to[MAX_POINTS];
  while (begin < end) {
    const Strip strip = strip_at(job, group->first_tile + begin, end - begin);
    const int32_t run = strip.tiles * job->out_width;
    for (int32_t j = 0; j < job->across.points; j++) {
      for (int32_t i = 0; i < job->down.outputs; i++) to[i] = buffer + (i * job->across.points + j) * run;
      job->down.transform_output(&job->down, group->products + j * job->out_plane + begin * job->out_width,
                                 job->across.points * job->out_plane, to, run, NULL);
    }
    const int32_t pixels = min_i32(strip.tiles * job->across.outputs, w->width.out - strip.x);
    for (int32_t i = 0; i < min_i32(job->down.outputs, w->height.out - strip.y); i++) {
      const int32_t line = strip.image * w->height.out + strip.y + i;
      const int32_t kept = line >= job->lines.begin && line < job->lines.end ? pixels : 0;
      float* out = conv->out + (line * w->width.out + strip.x) * job->out_stride;
      for (int32_t tile = 0, x = 0; tile < strip.tiles; tile++) {
        for (int32_t j = 0; j < job->across.outputs; j++, x++) to[j] = x < kept ? out + x * job->out_stride : discard;
        const float* from = buffer + i * job->across.points * run + tile * job->out_width;
        if (!job->across.transform_output(&job->across, from, run, to, channels, &job->finish)) {
          job->spoiled[strip.row - job->rows.begin] = true;
        }
      }
      if (kept && !epilogue_is_clamp(conv->epilogue)) {
        epilogue_activate(conv->epilogue, out, kept, job->out_stride, 0, channels);
      }
    }
    begin += strip.tiles;
  }
}

static Group group_at(const Job* job, int32_t index, int32_t buffer) {
  const int32_t first = index * job->group_tiles;
  float* inputs = job->groups + buffer * job->points * (job->in_plane + job->out_plane);
  return (Group){job, first, min_i32(job->group_tiles, job->tiles - first), inputs,
                 inputs + job->points * job->in_plane};
}

static void run_groups(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  for (int32_t index = begin; index < end; index++) {
    const Group group = group_at(job, index, thread);
    transform_inputs(&group, 0, group.tiles, thread);
    multiply_points(&group, 0, job->points * items_per_point(job), thread);
    transform_outputs(&group, 0, group.tiles, thread);
  }
}

static Status plan_buffers(Scratch* scratch, Job* job, bool* threads_share_groups) {
  const Convolution* conv = job->conv;
  const double tile_bytes = 4.0 * job->points * ((double)job->in_width + job->out_width);
  const bool large_filter = 4 * job->points * packed_floats(&job->filter) > 4 * GROUP_BYTES;
  const int32_t fitting = max_i32(MIN_GROUP_TILES << large_filter, (int32_t)(GROUP_BYTES / tile_bytes));
  const int32_t groups = max_i32(1, (job->tiles + fitting / 3) / fitting);
  job->group_tiles = round_up(divide_up(job->tiles, groups), TILE_ROWS);
  *threads_share_groups = groups < 3 * parallel_threads();
  SCRATCH(scratch, job->groups,
          (*threads_share_groups ? 1 : parallel_threads()) * (job->group_tiles * tile_bytes / 4 + 32 * job->points));
  // A cache line more, so that the points of one tile do not all fall into one cache set.
  job->in_plane = job->group_tiles * job->in_width + 16;
  job->out_plane = job->group_tiles * job->out_width + 16;

  const int32_t widest = max_i32(job->in_width, job->out_width);
  job->strip_tiles = max_i32(1, STRIP_BYTES / 4 / widest / (job->down.points * job->across.outputs));
  job->strip_floats = (job->strip_tiles * job->points + 1) * widest + 4 * MAX_POINTS + 16;
  SCRATCH(scratch, job->strips, (double)parallel_threads() * job->strip_floats);
  const int32_t zero_count = job->strip_tiles * job->across.points * widest;
  float* zeros = NULL;
  SCRATCH(scratch, zeros, zero_count);
  FILL_ZEROS(zeros, zero_count);
  job->zeros = zeros;
  job->finish =
      (Finish){conv->epilogue->bias ? conv->epilogue->bias : zeros, conv->epilogue->low, conv->epilogue->high};
  return OK;
}

static int32_t row_of_line(const Job* job, int32_t line) {
  const int32_t height = job->conv->window.height.out;
  return line / height * job->tiles_down + line % height / job->down.outputs;
}

// The first line of a row of tiles that is inside the band.
static int32_t line_of_row(const Job* job, int32_t row) {
  const int32_t line = row / job->tiles_down * job->conv->window.height.out + row % job->tiles_down * job->down.outputs;
  return clamp_i32(line, job->lines.begin, job->lines.end);
}

static Status redo_spoiled_rows(Scratch* scratch, const Job* job) {
  Convolution direct = *job->conv;
  direct.options &= ~OPTION_WINOGRAD;
  for (int32_t row = job->rows.begin; row < job->rows.end; row++) {
    const int32_t first = row;
    while (row < job->rows.end && job->spoiled[row - job->rows.begin]) row++;
    direct.lines = (Span){line_of_row(job, first), line_of_row(job, row)};
    if (row > first) TRY(convolve(scratch, &direct));
  }
  return OK;
}

static bool is_contiguous(const WindowAxis* axis) {
  return axis->stride == 1 && (axis->dilation == 1 || axis->taps == 1);
}

Status convolve_winograd(Scratch* scratch, const Convolution* conv, bool* done) {
  const Window* w = &conv->window;
  int32_t points_down = 0;
  int32_t points_across = 0;
  if (w->spatial_rank != 2 || !is_contiguous(&w->height) || !is_contiguous(&w->width) ||
      !winograd_choose_tile(conv, &points_down, &points_across)) {
    return OK;
  }
  Job job = {
      .conv = conv,
      .points = points_down * points_across,
      .in_width = round_up(w->channels, 4),
      .out_width = round_up(conv->out_channels, 4),
      .lines = span_or_all(conv->lines, w->batch * w->height.out),
      .out_stride = conv->out_stride ? conv->out_stride : conv->out_channels,
  };
  winograd_axis_init(&job.down, w->height.taps, points_down);
  winograd_axis_init(&job.across, w->width.taps, points_across);
  job.tiles_down = divide_up(w->height.out, job.down.outputs);
  job.tiles_across = divide_up(w->width.out, job.across.outputs);
  job.rows = (Span){row_of_line(&job, job.lines.begin), row_of_line(&job, job.lines.end - 1) + 1};
  job.tiles = (job.rows.end - job.rows.begin) * job.tiles_across;
  SCRATCH(scratch, job.spoiled, job.rows.end - job.rows.begin);
  FILL_ZEROS(job.spoiled, job.rows.end - job.rows.begin);
  void* const mark = scratch_mark(scratch);
  bool threads_share_groups = false;
  TRY(winograd_filter(scratch, conv, &job.down, &job.across, &job.filter));
  TRY(plan_buffers(scratch, &job, &threads_share_groups));

  const int32_t groups = divide_up(job.tiles, job.group_tiles);
  const int32_t items = job.points * items_per_point(&job);
  const float item_cycles = (float)product_cycles(job.group_tiles, w->channels, ITEM_PANELS * PANEL_COLUMNS);
  if (!threads_share_groups) parallel_for(groups, (float)items * item_cycles, run_groups, &job);
  for (int32_t index = 0; threads_share_groups && index < groups; index++) {
    const Group group = group_at(&job, index, 0);
    parallel_for(group.tiles, (float)transform_cycles(job.points, w->channels), transform_inputs, &group);
    parallel_for(items, item_cycles, multiply_points, &group);
    parallel_for(group.tiles, (float)transform_cycles(job.points, conv->out_channels), transform_outputs, &group);
  }
  TRY(scratch_release(scratch, mark));
  *done = true;
  return redo_spoiled_rows(scratch, &job);
}
