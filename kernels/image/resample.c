#include "kernels/image/resample.h"

#include "engines/copy/convert.h"
#include "engines/copy/copy_plane.h"
#include "kernels/image/pixels.h"
#include "simd/simd_math_f64.h"

// The output columns of a work item, which bounds the tables however long a row is.
#define STRIP 2048

// The taps of the output columns [begin, end), those of a strip that lie inside the image. Offsets are in bytes.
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

typedef struct {
  const Resampling* how;
  const Tensor* in;
  const Tensor* out;
  // For each thread: three column tables, two stretched rows, and for an image of bools two widened input rows.
  float* scratch;
  size_t table_length;
  size_t row_length;
  size_t widened_length;
  int32_t rows;  // of all output images
} Job;

// The margin absorbs the rounding of the positions, so that a crop which ends on the edge keeps its last pixel.
static bool is_inside(const Job* job, const AxisMap* map, int32_t i, int32_t length) {
  if (!job->how->crops) return true;
  const double position = axis_position(map, i);
  const double margin = length * (map->in_float32 ? 0x1p-22 : 0x1p-48);
  return position >= -margin && position <= length - 1 + margin;
}

ALWAYS_INLINE __f64x2 rounded_to_float32(__f64x2 x) {
  return (__f64x2)wasm_f64x2_promote_low_f32x4(wasm_f32x4_demote_f64x2_zero((v128_t)x));
}

// axis_position and tap_at, four columns at a time.
NOINLINE static void map_columns(const Job* job, const AxisMap* given, Span strip, Columns* columns) {
  const AxisMap map = *given;
  const int32_t width = job->in->shape.dims[2];
  while (strip.begin < strip.end && !is_inside(job, given, strip.begin, width)) strip.begin++;
  while (strip.begin < strip.end && !is_inside(job, given, strip.end - 1, width)) strip.end--;
  columns->begin = strip.begin;
  columns->end = strip.end;
  const Columns tables = *columns;
  const v128_t pixel_bytes = wasm_u32x4_splat(4U * job->in->shape.dims[3]);
  const v128_t interpolates = wasm_i32x4_splat(-(job->how->sampling == BILINEAR));
  const double rounding = job->how->sampling == NEAREST ? 0.5 : 0;
  __f64x2 outputs = (__f64x2){0, 1} + (strip.begin + map.shift);
  for (int32_t i = 0; i < strip.end - strip.begin; i += 4) {
    v128_t wholes[2];
    v128_t fractions[2];
    UNROLL for (int h = 0; h < 2; h++, outputs += 2) {
      const __f64x2 offset = outputs * map.step;
      const __f64x2 position =
          map.in_float32 ? rounded_to_float32(rounded_to_float32(offset) + map.origin) : offset + map.origin;
      const v128_t inside = wasm_f64x2_pmin(wasm_f64x2_pmax(wasm_f64x2_splat(0), (v128_t)(position + rounding)),
                                            wasm_f64x2_splat(width - 1));
      const v128_t whole = wasm_f64x2_floor(inside);
      wholes[h] = wasm_f64x2_add(whole, DOUBLES(WHOLE_SHIFTER));
      fractions[h] = wasm_f64x2_sub(inside, whole);
    }
    const v128_t low = wasm_i32x4_mul(low_words(wholes), pixel_bytes);
    const v128_t fraction = narrow_f64(fractions) & interpolates;
    wasm_v128_store(tables.low + i, low);
    wasm_v128_store(tables.high + i, wasm_i32x4_add(low, pixel_bytes & wasm_f32x4_gt(fraction, splat(0))));
    wasm_v128_store(tables.fraction + i, fraction);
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

// What a task works on: a strip of one region.
typedef struct {
  Region region;
  Span strip;
  Columns columns;
  StretchedRows cache;
  float* widened;
} Workspace;

// Row y of the region's image, in 32-bit elements. Of bools, only the part that the columns read is widened.
ALWAYS_INLINE const char* input_row(const Job* job, const Workspace* work, int32_t y) {
  const int32_t* dims = job->in->shape.dims;
  const size_t start = ((size_t)work->region.image * dims[1] + y) * dims[2] * dims[3];
  if (job->in->dtype != BOOL) return (const char*)job->in->data + 4 * start;
  const Columns* columns = &work->columns;
  const int32_t last = columns->end - columns->begin - 1;
  const int32_t begin = min_i32((int32_t)(columns->low[0] / 4), (int32_t)(columns->low[last] / 4));
  const int32_t end = max_i32((int32_t)(columns->high[0] / 4), (int32_t)(columns->high[last] / 4)) + dims[3];
  float* row = work->widened + (y & 1) * job->widened_length / 2;
  convert_in_task(row + begin, F32, (const bool*)job->in->data + start + begin, BOOL, end - begin);
  return (const char*)row;
}

// Writes the strip of the rows `ys` of one output image. `out` is the start of the first of them.
static void resample_region(const Job* job, Workspace* work, float* out, Span ys) {
  const Resampling* how = job->how;
  const Columns* columns = &work->columns;
  const int32_t height = job->in->shape.dims[1];
  const int32_t channels = job->in->shape.dims[3];
  const int32_t out_length = job->out->shape.dims[2] * channels;
  const int32_t strip_length = (work->strip.end - work->strip.begin) * channels;
  const int32_t count = columns->end - columns->begin;
  const bool ints = job->in->dtype == I32;
  // Stretching each input row once pays when it serves more than one output row.
  const bool reuses_rows = !ints && __builtin_fabs(work->region.rows.step) < 1 && count * channels > 8;
  int32_t copied_row = -1;
  work->cache.held[0] = work->cache.held[1] = -1;

  for (int32_t y = ys.begin; y < ys.end; y++, out += out_length) {
    const bool inside = count > 0 && is_inside(job, &work->region.rows, y, height);
    if (!inside || count * channels < strip_length) {
      fill_elements(out + work->strip.begin * channels, &how->fill, sizeof(float), strip_length);
    }
    if (!inside) continue;

    const Tap tap = tap_at(axis_position(&work->region.rows, y), height, how->sampling);
    const RowPair rows = {*columns, input_row(job, work, tap.low), input_row(job, work, tap.high), tap.fraction};
    float* first = out + columns->begin * channels;
    if (how->sampling == BILINEAR && height == 1 && !ints) {
      stretch_top_row(first, &rows, channels);
    } else if (how->sampling == BILINEAR && reuses_rows) {
      blend_rows(first, stretched(&work->cache, tap.low, rows.top, *columns, channels),
                 stretched(&work->cache, tap.high, rows.bottom, *columns, channels), tap.fraction, count * channels);
    } else if (how->sampling == BILINEAR) {
      (ints ? interpolate_i32 : interpolate_f32)(first, &rows, channels);
    } else if (tap.low == copied_row) {
      copy_bytes(first, first - out_length, sizeof(float) * count * channels);
    } else {
      gather_pixels(first, rows.top, columns->low, count, channels);
      if (ints && job->out->dtype == F32) convert_in_task(first, F32, first, I32, count * channels);
      copied_row = tap.low;
    }
  }
}

static size_t floats_per_thread(const Job* job) {
  return 3 * job->table_length + 2 * job->row_length + job->widened_length;
}

// An item is one row of a strip. All rows of a strip are adjacent, so that they share its tables.
static void resample_rows(const void* context, int32_t begin, int32_t end, int thread) {
  const Job* job = context;
  const int32_t* dims = job->out->shape.dims;
  const size_t table = job->table_length;
  float* tables = job->scratch + thread * floats_per_thread(job);
  float* rows = tables + 3 * table;
  Workspace work = {
      .region = job->how->whole,
      .columns = {.low = (uint32_t*)tables, .high = (uint32_t*)tables + table, .fraction = tables + 2 * table},
      .cache = {.rows = {rows, rows + job->row_length}},
      .widened = rows + 2 * job->row_length,
  };
  for (int32_t item = begin, count = 0; item < end; item += count) {
    const int32_t row = item % job->rows;
    const int32_t y = row % dims[1];
    count = min_i32(end - item, dims[1] - y);
    work.strip.begin = item / job->rows * STRIP;
    work.strip.end = work.strip.begin + min_i32(STRIP, dims[2] - work.strip.begin);
    work.region.image = row / dims[1];
    if (job->how->crops) work.region = job->how->crops[row / dims[1]];
    if (job->how->crops || item == begin || row == 0) map_columns(job, &work.region.columns, work.strip, &work.columns);
    resample_region(job, &work, (float*)job->out->data + row * dims[2] * dims[3], (Span){y, y + count});
  }
}

Status resample(Op* op, const Resampling* how) {
  Job job = {.how = how, .in = op_input(op, 0), .out = op_output(op, 0)};
  const int32_t* dims = job.out->shape.dims;
  const int32_t columns = min_i32(dims[2], STRIP);
  job.rows = dims[0] * dims[1];
  job.table_length = round_up(columns, 16);
  job.row_length = how->sampling == BILINEAR ? round_up(columns * dims[3], 16) : 0;
  const double widened = job.in->dtype == BOOL ? 2.0 * job.in->shape.dims[2] * dims[3] : 0;
  SCRATCH(op->scratch, job.scratch, (3.0 * job.table_length + 2.0 * job.row_length + widened) * parallel_threads());
  job.widened_length = (size_t)widened;
  parallel_for(divide_up(dims[2], STRIP) * job.rows, (float)columns * (3 + 0.5F * (float)dims[3]), resample_rows, &job);
  return OK;
}
