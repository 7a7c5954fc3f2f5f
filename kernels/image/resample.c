#include "kernels/image/resample.h"

#include "engines/copy/copy_plane.h"
#include "kernels/image/pixels.h"

// The taps of the output columns [begin, end), which are those inside the image. Offsets are in bytes.
typedef struct {
  int32_t begin;
  int32_t end;
  uint32_t* low;
  uint32_t* high;
  float* fraction;
} Columns;

typedef struct {
  Columns columns;
  const char* top;
  const char* bottom;
  float fraction;
} RowPair;

ALWAYS_INLINE v128_t load_two_pairs(const char* row, const uint32_t* offsets) {
  return wasm_v128_load64_lane(row + offsets[1], wasm_v128_load64_zero(row + offsets[0]), 1);
}

ALWAYS_INLINE v128_t across(const Columns* columns, const char* row, bool ints, Packing packing, int32_t i,
                            uint32_t skip) {
  const v128_t fraction = load_per_pixel(packing, columns->fraction, i);
  v128_t left;
  v128_t right;
  if (packing == FOUR_PIXELS) {
    // Neighbours are adjacent, so one load takes both. The right one is dropped where the tap does not use it.
    const v128_t first = load_two_pairs(row, columns->low + i);
    const v128_t second = load_two_pairs(row, columns->low + i + 2);
    left = wasm_i32x4_shuffle(first, second, 0, 2, 4, 6);
    right = wasm_v128_and(wasm_i32x4_shuffle(first, second, 1, 3, 5, 7), wasm_f32x4_gt(fraction, splat(0)));
  } else {
    left = load_pixels(packing, row, columns->low, i, skip);
    right = load_pixels(packing, row, columns->high, i, skip);
  }
  return lerp(ints ? wasm_f32x4_convert_i32x4(left) : left, ints ? wasm_f32x4_convert_i32x4(right) : right, fraction);
}

ALWAYS_INLINE v128_t across_and_down(const RowPair* rows, bool ints, Packing packing, int32_t i, uint32_t skip) {
  return lerp(across(&rows->columns, rows->top, ints, packing, i, skip),
              across(&rows->columns, rows->bottom, ints, packing, i, skip), splat(rows->fraction));
}

ALWAYS_INLINE v128_t top_lanes(const void* context, Packing packing, int32_t i, uint32_t skip) {
  const RowPair* rows = context;
  return across(&rows->columns, rows->top, false, packing, i, skip);
}

ALWAYS_INLINE v128_t f32_lanes(const void* rows, Packing packing, int32_t i, uint32_t skip) {
  return across_and_down(rows, false, packing, i, skip);
}

ALWAYS_INLINE v128_t i32_lanes(const void* rows, Packing packing, int32_t i, uint32_t skip) {
  return across_and_down(rows, true, packing, i, skip);
}

// Each works on a copy of `given`, which its stores cannot alias.
#define ROW_LOOP(name, lanes)                                                         \
  NOINLINE static void name(float* out, const RowPair* given, int32_t channels) {     \
    const RowPair rows = *given;                                                      \
    write_pixels(lanes, &rows, out, rows.columns.end - rows.columns.begin, channels); \
  }

ROW_LOOP(stretch_top_row, top_lanes)
ROW_LOOP(interpolate_f32, f32_lanes)
ROW_LOOP(interpolate_i32, i32_lanes)

NOINLINE static void blend_rows(float* out, const float* top, const float* bottom, float fraction, int32_t count) {
  const v128_t weight = splat(fraction);
  for (; count >= 8; count -= 8, out += 8, top += 8, bottom += 8) {
    UNROLL for (int i = 0; i < 8; i += 4) {
      wasm_v128_store(out + i, lerp(wasm_v128_load(top + i), wasm_v128_load(bottom + i), weight));
    }
  }
  for (int32_t i = 0; i < count; i += 4) {
    store_lanes(out + i, lerp(wasm_v128_load(top + i), wasm_v128_load(bottom + i), weight), count - i);
  }
}

static void ints_to_floats(float* values, int32_t count) {
  for (int32_t i = 0; i < count; i += 4) {
    store_lanes(values + i, wasm_f32x4_convert_i32x4(wasm_v128_load(values + i)), count - i);
  }
}

typedef struct {
  const Resampling* how;
  const Tensor* in;
  const Tensor* out;
  // For each thread: three column tables, then two stretched rows.
  float* scratch;
  size_t table_length;
  size_t row_length;
} Job;

// The margin absorbs the rounding of the positions, so that a crop which ends on the edge keeps its last pixel.
static bool is_inside(const Job* job, double position, int32_t length) {
  const double margin = length * 0x1p-48;
  return !job->how->crops || (position >= -margin && position <= length - 1 + margin);
}

static void map_columns(const Job* job, const AxisMap* map, Columns* columns) {
  const int32_t width = job->in->shape.dims[2];
  const uint32_t pixel_bytes = 4U * job->in->shape.dims[3];
  int32_t begin = 0;
  int32_t end = job->out->shape.dims[2];
  while (begin < end && !is_inside(job, axis_position(map, begin), width)) begin++;
  while (begin < end && !is_inside(job, axis_position(map, end - 1), width)) end--;
  columns->begin = begin;
  columns->end = end;
  for (int32_t i = 0, count = round_up(end - begin, 4); i < count; i++) {
    const Tap tap = tap_at(axis_position(map, begin + i), width, job->how->sampling);
    columns->low[i] = tap.low * pixel_bytes;
    columns->high[i] = tap.high * pixel_bytes;
    columns->fraction[i] = tap.fraction;
  }
}

// Input rows that have been interpolated along their width. Row y is in slot y % 2, so neighbours never collide.
typedef struct {
  float* rows[2];
  int32_t held[2];
} StretchedRows;

static const float* stretched(StretchedRows* cache, int32_t y, const char* row, Columns columns, int32_t channels) {
  const int32_t slot = y & 1;
  if (cache->held[slot] != y) stretch_top_row(cache->rows[slot], &(RowPair){columns, .top = row}, channels);
  cache->held[slot] = y;
  return cache->rows[slot];
}

// Writes the rows [begin, end) of one output image, from `out` on.
static void resample_region(const Job* job, const Region* region, Columns columns, StretchedRows cache, float* out,
                            int32_t begin, int32_t end) {
  const Resampling* how = job->how;
  const int32_t height = job->in->shape.dims[1];
  const int32_t channels = job->in->shape.dims[3];
  const size_t row_bytes = sizeof(float) * job->in->shape.dims[2] * channels;
  const char* image = (const char*)job->in->data + row_bytes * height * region->image;
  const int32_t out_length = job->out->shape.dims[2] * channels;
  const int32_t count = columns.end - columns.begin;
  const bool ints = job->in->dtype == I32;
  // Stretching each input row once pays when it serves more than one output row.
  const bool reuses_rows = !ints && __builtin_fabs(region->rows.step) < 1;
  int32_t copied_row = -1;

  for (int32_t y = begin; y < end; y++, out += out_length) {
    const double position = axis_position(&region->rows, y);
    const bool inside = count > 0 && is_inside(job, position, height);
    if (!inside || count * channels < out_length) fill_elements(out, &how->fill, sizeof(float), out_length);
    if (!inside) continue;

    const Tap tap = tap_at(position, height, how->sampling);
    const RowPair rows = {columns, image + row_bytes * tap.low, image + row_bytes * tap.high, tap.fraction};
    float* first = out + columns.begin * channels;
    if (how->sampling == BILINEAR && reuses_rows) {
      blend_rows(first, stretched(&cache, tap.low, rows.top, columns, channels),
                 stretched(&cache, tap.high, rows.bottom, columns, channels), tap.fraction, count * channels);
    } else if (how->sampling == BILINEAR) {
      (ints ? interpolate_i32 : interpolate_f32)(first, &rows, channels);
    } else if (tap.low == copied_row) {
      copy_bytes(out, out - out_length, sizeof(float) * out_length);
    } else {
      gather_pixels(first, rows.top, columns.low, count, channels);
      if (job->in->dtype != job->out->dtype) ints_to_floats(first, count * channels);
      copied_row = tap.low;
    }
  }
}

static void resample_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const int32_t* dims = job->out->shape.dims;
  const size_t table = job->table_length;
  float* scratch = job->scratch + thread * (3 * table + 2 * job->row_length);
  Columns columns = {.low = (uint32_t*)scratch, .high = (uint32_t*)scratch + table, .fraction = scratch + 2 * table};
  const StretchedRows empty = {{scratch + 3 * table, scratch + 3 * table + job->row_length}, {-1, -1}};

  for (int32_t row = begin; row < end;) {
    const int32_t image = row / dims[1];
    const int32_t y = row % dims[1];
    const int32_t count = min_i32(end - row, dims[1] - y);
    Region region = job->how->whole;
    region.image = image;
    if (job->how->crops) region = job->how->crops[image];
    if (job->how->crops || row == begin) map_columns(job, &region.columns, &columns);
    resample_region(job, &region, columns, empty, (float*)job->out->data + row * dims[2] * dims[3], y, y + count);
    row += count;
  }
}

Status resample(Op* op, const Resampling* how) {
  Job job = {.how = how, .in = op_input(op, 0), .out = op_output(op, 0)};
  const int32_t* dims = job.out->shape.dims;
  job.table_length = round_up(dims[2], 16);
  job.row_length = how->sampling == BILINEAR ? round_up(dims[2] * dims[3], 16) : 0;
  SCRATCH(op->scratch, job.scratch, (3.0 * job.table_length + 2.0 * job.row_length) * parallel_threads());
  parallel_for(dims[0] * dims[1], (float)dims[2] * (3 + 0.5F * (float)dims[3]), resample_rows, &job);
  return OK;
}
