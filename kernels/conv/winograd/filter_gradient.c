// The gradient of the filter, by running the algorithm backwards. For each point, the transformed input times the
// transformed dy, summed over all tiles, is the gradient of that point's matrix.
#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "kernels/conv/winograd/cost.h"
#include "kernels/conv/winograd/filter.h"
#include "kernels/conv/winograd/winograd.h"
#include "simd/simd.h"

// Each group ends in a pass over the sums, which this many tiles repay. It has more if one point's stay in L1.
#define MIN_GROUP_TILES 64
#define POINT_FLOATS 4096

enum { X, DY };

typedef struct {
  Tiling tilings[2];
  const float* images[2];
  Planes planes[2];
  Strips strips;
  Span tiles;
  // [matrix, channel, column], both rounded up to the microkernel's 4 x 8.
  float* sums;
  int32_t rows;
  int32_t columns;
} Job;

static void transform_group(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  for (int side = X; side <= DY; side++) {
    Planes to = job->planes[side];
    to.data += begin * to.width;
    transform_tiles(&job->tilings[side], &job->strips, thread, job->images[side],
                    (Span){job->tiles.begin + begin, job->tiles.begin + end}, to);
  }
}

// Exchanges the odd lanes of two vectors, or with a `distance` of 2 their upper halves.
ALWAYS_INLINE void exchange_lanes(int distance, v128_t* a, v128_t* b) {
  const v128_t first = distance == 1 ? wasm_i32x4_shuffle(*a, *b, 0, 5, 2, 7) : wasm_i32x4_shuffle(*a, *b, 0, 1, 6, 7);
  *b = distance == 1 ? wasm_i32x4_shuffle(*b, *a, 0, 5, 2, 7) : wasm_i32x4_shuffle(*b, *a, 0, 1, 6, 7);
  *a = first;
}

// Adds the products of 4 channels of x and 8 of dy. Permuting x costs less than a splat of each channel: lane l of
// sums[s] belongs to channel l ^ s.
NOINLINE static void add_outer_products(const Job* job, const float* x, const float* dy, float* to) {
  const int32_t x_step = job->planes[X].width;
  const int32_t dy_step = job->planes[DY].width;
  const float* const end = x + (job->tiles.end - job->tiles.begin) * x_step;
  v128_t sums[2][4] = {0};
  NO_UNROLL do {
    const v128_t slopes[2] = {wasm_v128_load(dy), wasm_v128_load(dy + 4)};
    const v128_t v = wasm_v128_load(x);
    const v128_t permuted[4] = {v, wasm_i32x4_shuffle(v, v, 1, 0, 3, 2), wasm_i32x4_shuffle(v, v, 2, 3, 0, 1),
                                wasm_i32x4_shuffle(v, v, 3, 2, 1, 0)};
    UNROLL for (int i = 0; i < 8; i++) sums[i % 2][i / 2] = madd(permuted[i / 2], slopes[i % 2], sums[i % 2][i / 2]);
    dy += dy_step;
    x += x_step;
    IN_ORDER(dy);
  }
  while (x != end);
  UNROLL for (int half = 0; half < 2; half++) {
    v128_t* s = sums[half];
    UNROLL for (int i = 0; i < 2; i++) exchange_lanes(1, &s[2 * i], &s[2 * i + 1]);
    UNROLL for (int i = 0; i < 2; i++) exchange_lanes(2, &s[i], &s[i + 2]);
    UNROLL for (int row = 0; row < 4; row++) {
      float* sum = to + row * job->columns + 4 * half;
      wasm_v128_store(sum, wasm_f32x4_add(wasm_v128_load(sum), s[row]));
    }
  }
}

// An item is a matrix, which several points may share.
static void multiply_group(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Job* job = context;
  const Tiling* tiling = &job->tilings[X];
  for (int32_t point = 0; point < tiling->points; point++) {
    const int32_t matrix = matrix_of_point(tiling->down, point / tiling->across->points) * tiling->across->matrices +
                           matrix_of_point(tiling->across, point % tiling->across->points);
    if (matrix < begin || matrix >= end) continue;
    for (int32_t row = 0; row < job->rows; row += 4) {
      for (int32_t column = 0; column < job->columns; column += 8) {
        add_outer_products(job, job->planes[X].data + point * job->planes[X].plane + row,
                           job->planes[DY].data + point * job->planes[DY].plane + column,
                           job->sums + (matrix * job->rows + row) * job->columns + column);
      }
    }
  }
}

// Sums the matrices of one axis into its taps, for `count` floats of each.
static void gather_taps(const WinogradAxis* axis, const float* from, float* to, int32_t count) {
  float factors[MAX_POINTS][MAX_TAPS];
  winograd_tap_factors(axis, factors);
  for (int32_t tap = 0; tap < axis->taps; tap++) {
    float column[MAX_POINTS];
    for (int32_t matrix = 0; matrix < axis->matrices; matrix++) column[matrix] = factors[matrix][tap];
    combine_taps(to + tap * count, from, count, column, axis->matrices, count);
  }
}

static Status finish(Scratch* scratch, const Job* job, const Gradient* gradient) {
  const WinogradAxis* down = job->tilings[X].down;
  const WinogradAxis* across = job->tilings[X].across;
  const int32_t size = job->rows * job->columns;
  const int32_t channels = gradient->window.channels;
  const int32_t columns = gradient->out_channels;
  float* halfway = NULL;
  SCRATCH(scratch, halfway, (double)down->taps * across->matrices * size);
  gather_taps(down, job->sums, halfway, across->matrices * size);
  for (int32_t i = 0; i < down->taps; i++) {
    gather_taps(across, halfway + i * across->matrices * size, job->sums, size);
    copy_plane(gradient->result + i * across->taps * channels * columns, job->sums,
               &(Plane){.rows = across->taps,
                        .columns = channels,
                        .run_bytes = 4 * columns,
                        .to_row_stride = 4 * channels * columns,
                        .to_column_stride = 4 * columns,
                        .from_row_stride = 4 * size,
                        .from_column_stride = 4 * job->columns});
  }
  return OK;
}

static bool is_finite(const float* values, int32_t count) {
  v128_t zeros = splat(0);
  for (int32_t i = 0; i < count; i += 4) {
    zeros = madd(wasm_v128_and(wasm_v128_load(values + i), first_lanes(count - i)), splat(0), zeros);
  }
  return wasm_i32x4_all_true(wasm_f32x4_eq(zeros, splat(0)));
}

Status winograd_filter_gradient(Scratch* scratch, const Gradient* gradient, const Tiling* chosen) {
  const Window* w = &gradient->window;
  Job job = {.images = {gradient->operand, gradient->dy}, .tilings = {[X] = *chosen}};
  const Tiling* tiling = &job.tilings[X];
  // dy is cut like an image whose tiles do not overlap.
  Window dy = *w;
  dy.channels = gradient->out_channels;
  WinogradAxis axes[2] = {*tiling->down, *tiling->across};
  for (int i = 0; i < 2; i++) {
    WindowAxis* axis = i ? &dy.width : &dy.height;
    *axis = (WindowAxis){.in = axis->out, .out = axis->out, .taps = axis->taps, .stride = 1, .dilation = 1};
    axes[i].stride = 1;
    axes[i].transform_input = axes[i].transform_slopes;
  }
  if (!tile_window(&dy, &axes[0], &axes[1], false, &job.tilings[DY])) return FAILED;

  job.rows = round_up(w->channels, 4);
  job.columns = round_up(dy.channels, 8);
  const int32_t matrices = matrix_count(tiling);
  SCRATCH(scratch, job.sums, (double)matrices * job.rows * job.columns);
  FILL_ZEROS(job.sums, matrices * job.rows * job.columns);
  const int32_t tiles = w->batch * tiling->tiles_down * tiling->tiles_across;
  const int32_t group_tiles = min_i32(tiles, max_i32(MIN_GROUP_TILES, POINT_FLOATS / (job.rows + job.columns)));
  void* const mark = scratch_mark(scratch);
  for (int side = X; side <= DY; side++) {
    // An odd number of cache lines spreads the tiles over all cache sets.
    const int32_t width = side == X ? job.rows : job.columns;
    TRY(take_planes(scratch, tiling->points, group_tiles, width % 64 ? width : width + 16, &job.planes[side]));
  }
  TRY(take_strips(scratch, tiling, max_i32(job.rows, job.columns), &job.strips));
  while (job.tiles.end < tiles) {
    const int32_t count = min_i32(group_tiles, tiles - job.tiles.end);
    job.tiles = (Span){job.tiles.end, job.tiles.end + count};
    parallel_for(count, (float)transform_cycles(tiling->points, job.rows + job.columns), transform_group, &job);
    parallel_for(matrices, (float)product_cycles(job.rows, count, job.columns), multiply_group, &job);
  }
  TRY(scratch_release(scratch, mark));
  TRY(finish(scratch, &job, gradient));
  return is_finite(gradient->result, window_taps(w) * w->channels * dy.channels) ? OK : FAILED;
}
