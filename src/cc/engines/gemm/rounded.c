#include "engines/gemm/rounded.h"

#include "base/parallel.h"
#include "engines/copy/copy_plane.h"
#include "engines/gemm/lanes.h"

// The rounding errors of a longer slice could add up to more than 2^-10 of the lengths' product.
#define MAX_SLICE 1536
// Past this, the float32 sum of the slices would use up the bound's margin.
#define MAX_ROUNDED_DEPTH 65536
// Rounding adds at most 20 to either length, and their product then stays below 2^31. No value of a row can outgrow
// int16, so only a column needs a search for its largest.
#define ROW_LENGTH 32700.0F
#define COLUMN_LENGTH 65400.0F
#define LARGEST_VALUE 32767.0F
// Between these squared lengths, no square, scale or result leaves float32's normal range.
#define MIN_SQUARES 0x1p-100F
#define MAX_SQUARES 0x1p100F

// In cycles, for one tile of rows, as measured on x86 with FMA. The weights come from far caches.
float rounded_share(uint32_t options, int32_t rows, int32_t taps, int32_t run, int32_t columns) {
  const float depth = (float)taps * (float)run;
  if (!(options & OPTION_REDUCED_PRECISION) || !is_x86() || depth > MAX_ROUNDED_DEPTH || columns < PANEL_COLUMNS)
    return 1;
  const float panels = (float)divide_up(columns, PANEL_COLUMNS);
  const float tiles = (float)rows / TILE_ROWS;
  const float gathering = taps > 1 ? 0.7F * depth + 18 * (float)taps : 0;
  const float exact = panels * (tiles * (4 * depth + 12) + 4 * depth);
  const float rounded = panels * (tiles * (2.85F * depth + 22) + 2 * depth) + tiles * (2.2F * depth + 35 + gathering);
  return rounded + 2000 < 0.95F * exact ? rounded / exact : 1;
}

bool rounding_pays(const Gemm* product, const LocatedRows* located) {
  // With a matrix for each product, one example's extreme values would decide for the others.
  if (product->integers || product->batches > 1 || product->b.reversed_taps || (!located && product->a.transposed))
    return false;
  const int32_t taps = located ? located->taps : 1;
  return rounded_share(product->options, product->rows, taps, product->depth / taps, product->columns) < 1;
}

// Values i and i + 4 of eight, times their factors, as the halves of word i. Adding 1.5 * 2^23 rounds to a whole
// number, and leaves that in the low bits.
static inline v128_t round_pairs(v128_t first, v128_t second, v128_t factors) {
  const v128_t low = wasm_f32x4_add(wasm_f32x4_mul(first, factors), splat(0x1.8p23F));
  const v128_t high = wasm_f32x4_add(wasm_f32x4_mul(second, factors), splat(0x1.8p23F));
  return wasm_i16x8_shuffle(low, wasm_i32x4_shl(high, 16), 0, 9, 2, 11, 4, 13, 6, 15);
}

static inline v128_t is_ordinary(v128_t squares) {
  return wasm_v128_and(wasm_f32x4_ge(squares, splat(MIN_SQUARES)), wasm_f32x4_le(squares, splat(MAX_SQUARES)));
}

// Rounds four columns of a wide panel's `depth` rows, a multiple of 8. False if one cannot be rounded.
static bool round_columns(float* to, const float* from, int32_t depth) {
  v128_t squares = splat(0);
  v128_t largest = splat(0);
  NO_UNROLL for (int32_t k = 0; k < depth; k++) {
    const v128_t w = wasm_v128_load(from + 8 * k);
    squares = wasm_f32x4_add(squares, wasm_f32x4_mul(w, w));
    largest = wasm_i32x4_max(largest, wasm_f32x4_abs(w));
  }
  const v128_t ordinary = is_ordinary(squares);
  const v128_t scales = wasm_f32x4_pmax(wasm_f32x4_div(wasm_f32x4_sqrt(squares), splat(COLUMN_LENGTH)),
                                        wasm_f32x4_div(largest, splat(LARGEST_VALUE)));
  const v128_t factors = wasm_v128_and(ordinary, wasm_f32x4_div(splat(1), scales));
  wasm_v128_store(to, scales);
  NO_UNROLL for (int32_t word = 0; word < depth / 2; word++) {
    const float* first = from + 8 * (word + (word & ~3));
    wasm_v128_store(to + 8 + 8 * word, round_pairs(wasm_v128_load(first), wasm_v128_load(first + 32), factors));
  }
  return !wasm_v128_any_true(wasm_v128_andnot(largest, ordinary));
}

typedef struct {
  const Matrices* source;
  int32_t depth;
  Packed rounded;
  float* spoiled;
} Rounding;

// An item is a panel. Each slice is packed as float32 first, which serves every way that the source may lie.
static void round_panels(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  _Alignas(16) float floats[8 + 8 * MAX_SLICE];
  const Rounding* job = context;
  const Packed* rounded = &job->rounded;
  const int32_t panels = packed_panels(rounded);
  const int32_t slice_depth = 2 * rounded->run;
  float* to = rounded->data + begin * (size_t)packed_panel_floats(rounded);
  for (int32_t item = begin; item < end; item++) {
    for (int32_t first = 0; first < job->depth; first += slice_depth, to += 8 + 8 * rounded->run) {
      const Packed slice = {.taps = 1, .run = min_i32(slice_depth, job->depth - first), .columns = rounded->columns};
      const float* from = job->source->data + item / panels * job->source->step + first * row_stride_of(job->source);
      pack_panels(floats, from, job->source, &slice, (Span){item % panels, item % panels + 1});
      FILL_ZEROS(floats + 8 + 8 * slice.run, 8 * (slice_depth - slice.run));
      NO_UNROLL for (int32_t column = 0; column < 8; column += 4) {
        if (!round_columns(to + column, floats + 8 + column, slice_depth)) *job->spoiled = 1;
      }
    }
  }
}

bool round_weights(Scratch* scratch, const Matrices* source, Packed* packed) {
  Rounding job = {.source = source, .depth = packed->taps * packed->run};
  const int32_t slices = divide_up(job.depth, MAX_SLICE);
  job.rounded = (Packed){
      .taps = slices,
      .run = round_up(divide_up(job.depth, slices), 8) / 2,
      .columns = packed->columns,
      .rounded = true,
  };
  // One more value tells whether the rest is of use.
  const double floats = source->count * packed_floats(&job.rounded);
  const CachedWeights cached = cached_packing(source, &job.rounded, floats + 1);
  job.rounded.data = cached.data ? cached.data : scratch_take(scratch, (floats + 1) * sizeof(float));
  if (!job.rounded.data) return false;
  job.spoiled = job.rounded.data + (size_t)floats;
  if (!cached.is_packed) {
    *job.spoiled = 0;
    parallel_for(source->count * packed_panels(&job.rounded), 16 * (float)job.depth, round_panels, &job);
  }
  if (*job.spoiled != 0) return false;
  *packed = job.rounded;
  return true;
}

// Copies `count` values of a row from `first` on, with zeros past its end. It may write 3 more.
static void gather_slice(float* to, const Rows* rows, int32_t row, int32_t first, int32_t count) {
  int32_t skipped = first % rows->run;
  for (int32_t tap = first / rows->run; count > 0 && tap < rows->taps; tap++, skipped = 0) {
    const float* from = rows->runs[tap * rows->pitch + row] + skipped;
    const int32_t length = min_i32(count, rows->run - skipped);
    NO_UNROLL for (int32_t i = 0; i < length; i += 4) wasm_v128_store(to + i, wasm_v128_load(from + i));
    to += length;
    count -= length;
  }
  NO_UNROLL for (int32_t i = 0; i < count; i += 4) wasm_v128_store(to + i, splat(0));
}

// Lane r is the sum of the squares of row r.
NOINLINE static v128_t squares_of_tile(const float* const* rows, int32_t depth) {
  v128_t sums[TILE_ROWS] = {0};
  const float* from[TILE_ROWS];
  UNROLL for (int r = 0; r < TILE_ROWS; r++) from[r] = rows[r];
  NO_UNROLL do {
    UNROLL for (int r = 0; r < TILE_ROWS; r++) {
      const v128_t x = wasm_v128_load(from[r]);
      const v128_t y = wasm_v128_load(from[r] + 4);
      sums[r] = wasm_f32x4_add(sums[r], wasm_f32x4_add(wasm_f32x4_mul(x, x), wasm_f32x4_mul(y, y)));
      from[r] += 8;
      OPAQUE(from[r]);
    }
  }
  while (depth -= 8);
  transpose_4x4(sums);
  return wasm_f32x4_add(wasm_f32x4_add(sums[0], sums[1]), wasm_f32x4_add(sums[2], sums[3]));
}

static bool is_all_zeros(const float* values, int32_t count) {
  v128_t bits = splat(0);
  NO_UNROLL for (int32_t i = 0; i < count; i += 4) bits = wasm_v128_or(bits, wasm_v128_load(values + i));
  return !wasm_v128_any_true(wasm_f32x4_abs(bits));
}

// Rounds one slice of a tile's rows. A NaN in a row makes its scale NaN, and so its results. A negative scale marks a
// row that cannot be rounded, and the result is whether there is one.
NOINLINE static bool round_tile(const float* const* rows, int32_t depth, float* const* slices) {
  const v128_t squares = squares_of_tile(rows, depth);
  const v128_t lengths = wasm_f32x4_sqrt(squares);
  const v128_t ordinary = is_ordinary(squares);
  const uint32_t doubtful = wasm_i32x4_bitmask(wasm_v128_andnot(wasm_f32x4_eq(squares, squares), ordinary));
  _Alignas(16) float scales[TILE_ROWS];
  _Alignas(16) float factors[TILE_ROWS];
  wasm_v128_store(scales, wasm_f32x4_mul(lengths, splat(1 / ROW_LENGTH)));
  wasm_v128_store(factors, wasm_v128_and(ordinary, wasm_f32x4_div(splat(ROW_LENGTH), lengths)));
  bool is_marked = false;
  NO_UNROLL for (int r = 0; r < TILE_ROWS; r++) {
    const float* from = rows[r];
    float* to = slices[r];
    if (doubtful >> r & 1 && !is_all_zeros(from, depth)) {
      scales[r] = -1;
      is_marked = true;
    }
    to[-ROUNDED_HEADER] = scales[r];
    const v128_t factor = splat(factors[r]);
    const float* const end = from + depth;
    NO_UNROLL do {
      wasm_v128_store(to, round_pairs(wasm_v128_load(from), wasm_v128_load(from + 4), factor));
      from += 8;
      to += 4;
      OPAQUE(from);
    }
    while (from != end);
  }
  return is_marked;
}

bool round_rows(const Rows* rows, int32_t count, const Packed* b, float* room, const float** slices) {
  _Alignas(16) float gathered[TILE_ROWS][MAX_SLICE + 4];
  const int32_t depth = 2 * b->run;
  bool is_marked = false;
  for (int32_t first = 0; first < count; first += TILE_ROWS) {
    for (int32_t slice = 0; slice < b->taps; slice++) {
      const bool lies_whole = rows->taps == 1 && (slice + 1) * depth <= rows->run;
      const float* from[TILE_ROWS];
      float** to = (float**)slices + slice * rows->pitch + first;
      NO_UNROLL for (int r = 0; r < TILE_ROWS; r++, room += ROUNDED_HEADER + b->run) {
        const int32_t row = min_i32(first + r, count - 1);
        from[r] = lies_whole ? rows->runs[row] + slice * depth : gathered[r];
        if (!lies_whole) gather_slice(gathered[r], rows, row, slice * depth, depth);
        to[r] = room + ROUNDED_HEADER;
      }
      is_marked |= round_tile(from, depth, to);
    }
  }
  return is_marked;
}

// The sums run in the order of a float32 tile.
static void multiply_exactly(const ColumnBlock* block, const Matrices* weights, const Rows* rows, int32_t row,
                             float* out) {
  const Epilogue* epilogue = block->epilogue;
  const int32_t across = column_stride_of(weights);
  for (int32_t column = 0; column < block->columns; column += 4) {
    const int32_t last = min_i32(3, block->columns - 1 - column);
    const float* w = weights->data + column * across;
    v128_t sum = epilogue->bias ? wasm_v128_load(epilogue->bias + block->column + column) : splat(0);
    for (int32_t tap = 0; tap < rows->taps; tap++) {
      const float* a = rows->runs[tap * rows->pitch + row];
      NO_UNROLL for (int32_t k = 0; k < rows->run; k++, w += row_stride_of(weights)) {
        sum = madd(splat(a[k]), gather_strided(w, across, last), sum);
      }
    }
    store_lanes(out + column, clamp_f32(sum, splat(epilogue->low), splat(epilogue->high)), last + 1);
  }
}

void mend_piece(const ColumnBlock* block, const Matrices* weights, const Rows* rows, const float* const* slices,
                Span piece, float* out) {
  for (int32_t row = piece.begin; row < piece.end; row++, out += block->out_stride) {
    bool is_marked = false;
    NO_UNROLL for (int32_t slice = 0; slice < block->packed->taps; slice++) {
      is_marked |= slices[slice * rows->pitch + row][-ROUNDED_HEADER] < 0;
    }
    if (is_marked) multiply_exactly(block, weights, rows, row, out);
  }
}
