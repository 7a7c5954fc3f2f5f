// A group of tiles is transformed, multiplied by the transformed filter in one product for each point, and
// transformed back, while it is in the cache.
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
#define LARGE_FILTER_BYTES (1024 * 1024)
// The columns of a matrix that stay in L1 while a group's tiles pass by.
#define BLOCK_BYTES (16 * 1024)

typedef struct {
  const Convolution* conv;
  Tiling tiling;
  Span lines;
  Span rows;      // of tiles
  bool* spoiled;  // for each of `rows`: a NaN or an infinity has spread over one of its tiles
  Filter filter;
  int32_t block_slabs;
  Strips strips;
  Finish finish;
  int32_t group_tiles;
  // Those of the first thread.
  Planes inputs;
  Planes products;
} Job;

typedef struct {
  const Job* job;
  int32_t first_tile;
  int32_t tiles;
  Planes inputs;
  Planes products;
} Group;

static void transform_inputs(const void* context, int32_t begin, int32_t end, int thread) {
  const Group* group = context;
  const Job* job = group->job;
  Planes to = group->inputs;
  to.data += begin * to.width;
  transform_tiles(&job->tiling, &job->strips, thread, job->conv->x,
                  (Span){group->first_tile + begin, group->first_tile + end}, to);
}

static void multiply_point(const Group* group, int32_t point, Span columns, const float* panels) {
  const Job* job = group->job;
  const ColumnBlock block = {
      .packed = &job->filter.packed,
      .panels = panels,
      .columns = min_i32(columns.end, job->conv->out_channels) - columns.begin,
      .out_stride = group->products.width,
      .epilogue = &NO_EPILOGUE,
      .options = job->conv->options,
  };
  multiply_rows(&block, group->inputs.data + point * group->inputs.plane, group->inputs.width, group->tiles,
                group->products.data + point * group->products.plane + columns.begin);
}

// An item is a slab of one point's product.
static void multiply_points(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Group* group = context;
  const Job* job = group->job;
  const Filter* filter = &job->filter;
  const int32_t across = job->tiling.across->points;
  while (begin < end) {
    const int32_t point = begin / filter->slabs;
    const int32_t slab = begin - point * filter->slabs;
    const int32_t count = min_i32(job->block_slabs, min_i32(filter->slabs - slab, end - begin));
    const float* matrix =
        filter->packed.data + matrix_slot(&job->tiling, point / across, point % across) * filter->matrix_floats;
    multiply_point(group, point, (Span){slab * SLAB_COLUMNS, (slab + count) * SLAB_COLUMNS},
                   matrix + slab * filter->slab_floats);
    begin += count;
  }
}

static void multiply_slab(const void* context, int32_t slab, int32_t down, int32_t across, const float* panels) {
  const Group* group = context;
  const int32_t point = down * group->job->tiling.across->points + across;
  multiply_point(group, point, (Span){slab * SLAB_COLUMNS, (slab + 1) * SLAB_COLUMNS}, panels);
}

// An item is a slab of the products of all points.
static void transform_and_multiply(const void* context, int32_t begin, int32_t end, int thread) {
  const Group* group = context;
  for (int32_t slab = begin; slab < end; slab++)
    transform_slab(&group->job->filter, slab, thread, multiply_slab, group);
}

// `from` is a line of a strip that has been transformed down, as [point][tile][channel]. What does not fill a tile
// or a vector goes through `spare`.
static void finish_line(const Job* job, const float* from, int32_t tiles, int32_t pixels, float* out, float* spare) {
  const WinogradAxis* across = job->tiling.across;
  const int32_t channels = job->conv->out_channels;
  const int32_t stride = job->conv->out_stride;
  const int32_t width = job->products.width;
  const int32_t whole = channels == width ? pixels / across->outputs : 0;
  Runs runs = {width, whole, width, across->outputs * stride, tiles * width, stride};
  if (whole > 0) across->transform_output(from, out, &runs, &job->finish);
  if (whole == tiles) return;
  runs = (Runs){width, tiles - whole, width, across->outputs * width, tiles * width, width};
  across->transform_output(from + whole * width, spare, &runs, &job->finish);
  const int32_t written = whole * across->outputs;
  copy_matrix(out + written * stride, row_major(stride), spare, row_major(width), pixels - written, channels);
}

static void transform_outputs(const void* context, int32_t begin, int32_t end, int thread) {
  const Group* group = context;
  const Job* job = group->job;
  const Convolution* conv = job->conv;
  const Window* w = &conv->window;
  const WinogradAxis* down = job->tiling.down;
  const WinogradAxis* across = job->tiling.across;
  const Planes* products = &group->products;
  float* buffer = job->strips.buffers + thread * job->strips.floats;
  while (begin < end) {
    const Strip strip = strip_at(&job->tiling, group->first_tile + begin, min_i32(job->strips.tiles, end - begin));
    const int32_t run = strip.tiles * products->width;
    const int32_t line_floats = across->points * run;
    const Runs runs = {run, across->points, products->plane, run, across->points * products->plane, line_floats};
    if (!down->transform_output(products->data + begin * products->width, buffer, &runs, NULL)) {
      job->spoiled[strip.row - job->rows.begin] = true;
    }
    const int32_t pixels = min_i32(strip.tiles * across->outputs, w->width.out - strip.x);
    const int32_t top = strip.image * w->height.out + strip.y;
    const int32_t bottom = min_i32(job->lines.end, top + min_i32(down->outputs, w->height.out - strip.y));
    for (int32_t line = max_i32(top, job->lines.begin), waiting = 0; line < bottom; line++) {
      float* out = conv->out + (line * w->width.out + strip.x) * conv->out_stride;
      finish_line(job, buffer + (line - top) * line_floats, strip.tiles, pixels, out,
                  buffer + down->outputs * line_floats);
      // Whole lines adjoin, and take their steps together.
      waiting += pixels;
      if (!conv->epilogue->steps || (pixels == w->width.out && line + 1 < bottom)) continue;
      steps_follow_host(conv->epilogue->steps, out - (waiting - pixels) * conv->out_stride, waiting, conv->out_stride,
                        conv->out_channels);
      waiting = 0;
    }
    begin += strip.tiles;
  }
}

static Group group_at(const Job* job, int32_t index, int thread) {
  const int32_t first = job->rows.begin * job->tiling.tiles_across + index * job->group_tiles;
  const int32_t tiles = min_i32(job->group_tiles, job->rows.end * job->tiling.tiles_across - first);
  Group group = {job, first, tiles, job->inputs, job->products};
  group.inputs.data += thread * job->tiling.points * job->inputs.plane;
  group.products.data += thread * job->tiling.points * job->products.plane;
  return group;
}

static void run_groups(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  for (int32_t index = begin; index < end; index++) {
    const Group group = group_at(job, index, thread);
    transform_inputs(&group, 0, group.tiles, thread);
    multiply_points(&group, 0, job->tiling.points * job->filter.slabs, thread);
    transform_outputs(&group, 0, group.tiles, thread);
  }
}

// All threads work on one group.
static void share_group(const Job* job, int32_t index) {
  const Tiling* tiling = &job->tiling;
  const Group group = group_at(job, index, 0);
  const float cycles = (float)product_cycles(group.tiles, tiling->depth, SLAB_COLUMNS);
  parallel_for(group.tiles, (float)transform_cycles(tiling->points, tiling->depth), transform_inputs, &group);
  if (job->filter.packed.data) {
    parallel_for(tiling->points * job->filter.slabs, cycles, multiply_points, &group);
  } else {
    parallel_for(job->filter.slabs, 2 * (float)tiling->points * cycles, transform_and_multiply, &group);
  }
  parallel_for(group.tiles, (float)transform_cycles(tiling->points, group.products.width), transform_outputs, &group);
}

static Status run_job(Scratch* scratch, Job* job) {
  const Convolution* conv = job->conv;
  const Tiling* tiling = &job->tiling;
  const int32_t tiles = (job->rows.end - job->rows.begin) * tiling->tiles_across;
  const int32_t in_width = input_width(tiling);
  const int32_t out_width = round_up(conv->out_channels, 4);
  const double tile_bytes = 4.0 * tiling->points * ((double)in_width + out_width);
  // A large filter that is not cached need never be whole, if all tiles in one group take less room.
  TRY(prepare_filter(scratch, conv, tiling, __builtin_fmax(LARGE_FILTER_BYTES, tiles * tile_bytes), &job->filter));
  const double filter_bytes = 4.0 * matrix_count(tiling) * (double)job->filter.matrix_floats;
  const bool is_large = filter_bytes > LARGE_FILTER_BYTES;
  const int32_t fitting =
      job->filter.packed.data ? max_i32(MIN_GROUP_TILES << is_large, (int32_t)(GROUP_BYTES / tile_bytes)) : tiles;
  job->block_slabs = max_i32(1, BLOCK_BYTES / 4 / job->filter.slab_floats);
  job->group_tiles = round_up(divide_up(tiles, max_i32(1, (tiles + fitting / 3) / fitting)),
                              tile_rows(&job->filter.packed, conv->options));
  const int32_t groups = divide_up(tiles, job->group_tiles);
  const bool is_shared = groups < 3 * parallel_threads();
  const double planes = (is_shared ? 1 : parallel_threads()) * tiling->points;
  TRY(take_planes(scratch, planes, job->group_tiles, in_width, &job->inputs));
  TRY(take_planes(scratch, planes, job->group_tiles, out_width, &job->products));
  // No product writes the rest of the last vector, which must not pass for a spoiled value.
  if (out_width > conv->out_channels) FILL_ZEROS(job->products.data, planes * job->products.plane);
  TRY(take_strips(scratch, tiling, out_width, &job->strips));
  const Epilogue* epilogue = conv->epilogue;
  job->finish = (Finish){epilogue->bias ? epilogue->bias : job->strips.zeros, epilogue->low, epilogue->high};

  const double group_cycles = tiling->points * product_cycles(job->group_tiles, tiling->depth, conv->out_channels);
  if (!is_shared) parallel_for(groups, (float)group_cycles, run_groups, job);
  for (int32_t index = 0; is_shared && index < groups; index++) share_group(job, index);
  return OK;
}

static int32_t row_of_line(const Tiling* tiling, int32_t line) {
  const int32_t height = tiling->window.height.out;
  return line / height * tiling->tiles_down + line % height / tiling->down->outputs;
}

// The first line of a row of tiles that is inside the band.
static int32_t line_of_row(const Job* job, int32_t row) {
  const Strip strip = strip_at(&job->tiling, row * job->tiling.tiles_across, 0);
  return clamp_i32(strip.image * job->tiling.window.height.out + strip.y, job->lines.begin, job->lines.end);
}

Status convolve_winograd(Scratch* scratch, const Convolution* conv, const ConvMethod* method) {
  const Window* w = &conv->window;
  Convolution own = *conv;
  Job job = {.conv = &own, .tiling = method->tiling, .lines = span_or_all(conv->lines, w->batch * w->height.out)};
  if (!own.out_stride) own.out_stride = conv->out_channels;
  job.rows = (Span){row_of_line(&job.tiling, job.lines.begin), row_of_line(&job.tiling, job.lines.end - 1) + 1};
  SCRATCH(scratch, job.spoiled, job.rows.end - job.rows.begin);
  FILL_ZEROS(job.spoiled, job.rows.end - job.rows.begin);
  void* const mark = scratch_mark(scratch);
  TRY(run_job(scratch, &job));
  TRY(scratch_release(scratch, mark));

  for (int32_t row = job.rows.begin; row < job.rows.end; row++) {
    const int32_t first = row;
    while (row < job.rows.end && job.spoiled[row - job.rows.begin]) row++;
    if (row == first) continue;
    own.lines = (Span){line_of_row(&job, first), line_of_row(&job, row)};
    TRY(convolve_patches(scratch, &own, method));
  }
  return OK;
}
