#include "engines/gemm/rounded.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/lanes.h"

// The rounding errors of a longer section could add up to more than 2^-10 of the lengths' product.
#define MAX_SECTION 1536
// Rounding adds at most 20 to either length, and their product then stays below 2^31. No value of a row can outgrow
// int16, so only a column needs a search for its largest.
#define ROW_LENGTH 32700.0F
#define COLUMN_LENGTH 65400.0F
#define LARGEST_VALUE 32767.0F
// Between these squared lengths, no square, scale or result leaves float32's normal range.
#define MIN_SQUARES 0x1p-100F
#define MAX_SQUARES 0x1p100F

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

// Each section is packed as float32 first, which serves every way that the source may lie.
bool pack_rounded(float* to, const float* from, const Matrices* source, const Packed* packed, Span panels) {
  _Alignas(16) float floats[8 + 8 * MAX_SECTION];
  const int32_t section_depth = 2 * packed->run;
  bool is_rounded = true;
  for (int32_t panel = panels.begin; panel < panels.end; panel++) {
    for (int32_t first = 0; first < packed->depth; first += section_depth, to += 8 + 8 * packed->run) {
      const Packed section = packed_as(&WIDE_FORMAT, 1, min_i32(section_depth, packed->depth - first), packed->columns);
      pack_wide(floats, from + first * row_stride_of(source), source, &section, (Span){panel, panel + 1});
      FILL_ZEROS(floats + 8 + 8 * section.run, 8 * (section_depth - section.run));
      NO_UNROLL for (int32_t column = 0; column < 8; column += 4) {
        is_rounded &= round_columns(to + column, floats + 8 + column, section_depth);
      }
    }
  }
  return is_rounded;
}

bool round_weights(Scratch* scratch, const Matrices* source, Packed* packed) {
  Packed rounded = *packed;
  rounded.format = &ROUNDED_FORMAT;
  rounded.taps = divide_up(packed->depth, MAX_SECTION);
  rounded.run = round_up(divide_up(packed->depth, rounded.taps), 8) / 2;
  // One more value tells whether the rest is of use.
  const double floats = source->count * packed_floats(&rounded);
  const CachedWeights cached = cached_packing(source, &rounded, floats + 1);
  rounded.data = cached.data ? cached.data : scratch_take(scratch, (floats + 1) * sizeof(float));
  if (!rounded.data) return false;
  float* is_usable = rounded.data + (size_t)floats;
  if (!cached.is_packed) *is_usable = pack_all_panels(source, &rounded);
  if (*is_usable != 0) *packed = rounded;
  return *is_usable != 0;
}

// Copies `count` values of a row from `first` on, with zeros past its end. It may write 3 more.
static void gather_section(float* to, const RowPointers* rows, int32_t row, int32_t first, int32_t count) {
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

// Rounds one section of a tile's rows. A NaN in a row makes its scale NaN, and so its results. A negative scale marks a
// row that cannot be rounded, and the result is whether there is one.
NOINLINE static bool round_tile(const float* const* rows, int32_t depth, float* const* sections) {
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
    float* to = sections[r];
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

bool round_rows(const RowPointers* rows, int32_t count, const Packed* b, float* room, const float** sections) {
  _Alignas(16) float gathered[TILE_ROWS][MAX_SECTION + 4];
  const int32_t depth = 2 * b->run;
  bool is_marked = false;
  for (int32_t first = 0; first < count; first += TILE_ROWS) {
    for (int32_t section = 0; section < b->taps; section++) {
      const bool lies_whole = rows->taps == 1 && (section + 1) * depth <= rows->run;
      const float* from[TILE_ROWS];
      float** to = (float**)sections + section * rows->pitch + first;
      NO_UNROLL for (int r = 0; r < TILE_ROWS; r++, room += ROUNDED_HEADER + b->run) {
        const int32_t row = min_i32(first + r, count - 1);
        from[r] = lies_whole ? rows->runs[row] + section * depth : gathered[r];
        if (!lies_whole) gather_section(gathered[r], rows, row, section * depth, depth);
        to[r] = room + ROUNDED_HEADER;
      }
      is_marked |= round_tile(from, depth, to);
    }
  }
  return is_marked;
}

// The sums run in the order of a float32 tile.
static void multiply_exactly(const ColumnBlock* block, const Matrices* weights, const RowPointers* rows, int32_t row,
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

void mend_piece(const ColumnBlock* block, const Matrices* weights, const RowPointers* rows,
                const float* const* sections, Span piece, float* out) {
  for (int32_t row = piece.begin; row < piece.end; row++, out += block->out_stride) {
    bool is_marked = false;
    NO_UNROLL for (int32_t section = 0; section < block->packed->taps; section++) {
      is_marked |= sections[section * rows->pitch + row][-ROUNDED_HEADER] < 0;
    }
    if (is_marked) multiply_exactly(block, weights, rows, row, out);
  }
}
