// Packs 8-bit weights, in squares of 8 of the depth by 8 columns.
#include "engines/copy/copy_plane.h"
#include "engines/gemm/bytes.h"
#include "engines/gemm/lanes.h"

typedef union {
  v128_t vectors[4];
  uint64_t rows[8];
  uint8_t bytes[64];
} Square;

double lay_out_bytes(int32_t depth, int32_t columns, ByteLayout* layout) {
  const int32_t sections = divide_up(depth, MAX_BYTE_SECTION);
  const int32_t section_depth = round_up(divide_up(depth, sections), 8);
  const uint32_t padded_columns = (columns + 7U) & ~7U;
  *layout =
      (ByteLayout){depth, columns, (int32_t)padded_columns, sections, section_depth, section_depth + BYTE_COLUMN_EXTRA};
  return (sizeof(ByteHeader) + padded_columns * (8 + (double)sections * layout->column_bytes)) / 4;
}

// Byte i of the result is byte order[i] of the square.
static Square permuted(const Square* square, const Square* order) {
  Square result;
  NO_UNROLL for (int i = 0; i < 4; i++) {
    v128_t bytes = splat(0);
    UNROLL for (int j = 0; j < 4; j++) {
      const v128_t indices = wasm_i8x16_sub(order->vectors[i], wasm_i8x16_splat((int8_t)(16 * j)));
      bytes = wasm_v128_or(bytes, wasm_i8x16_swizzle(square->vectors[j], indices));
    }
    result.vectors[i] = bytes;
  }
  return result;
}

// Whether all weights lie from 0 to 128, or from -64 to 64 if they have a sign.
static bool are_small(const ByteMatrix* source, size_t count) {
  const v128_t offset = wasm_i8x16_splat(source->is_unsigned ? 0 : 64);
  const v128_t positions = wasm_i8x16_const(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  v128_t largest = splat(0);
  NO_UNROLL for (size_t i = 0; i < count; i += 16) {
    v128_t bytes = wasm_i8x16_add(wasm_v128_load(source->bytes + i), offset);
    if (count - i < 16) bytes = wasm_v128_and(bytes, wasm_i8x16_lt(positions, wasm_i8x16_splat((int8_t)(count - i))));
    largest = wasm_u8x16_max(largest, bytes);
  }
  return !wasm_v128_any_true(wasm_u8x16_gt(largest, wasm_u8x16_splat(128)));
}

// The first `rows` runs of `length` bytes less `offset`, and zeros around them.
static Square load_square(const char* from, size_t stride, int32_t rows, int32_t length, int32_t offset) {
  Square square = {0};
  const uint64_t mask = length >= 8 ? UINT64_MAX : (1ULL << 8 * length) - 1;
  NO_UNROLL for (int32_t r = 0; r < min_i32(rows, 8); r++, from += stride) {
    const v128_t bytes = wasm_i8x16_sub(wasm_v128_load64_zero(from), wasm_i8x16_splat((int8_t)offset));
    square.rows[r] = wasm_i64x2_extract_lane(bytes, 0) & mask;
  }
  return square;
}

// Gives whether any is not 0.
static bool store_for_each_column(float* to, const Tensor* values, const ByteLayout* layout, int32_t offset) {
  v128_t bits = splat(0);
  for (int32_t i = 0; i < layout->padded_columns; i += 4) {
    const float* from = values->data;
    const v128_t given = values->size == 1 ? splat(*from) : load_or_zeros(from, i, layout->columns);
    const v128_t stored = wasm_v128_and(wasm_f32x4_sub(given, splat((float)offset)), first_lanes(layout->columns - i));
    wasm_v128_store(to + i, stored);
    bits = wasm_v128_or(bits, stored);
  }
  return wasm_v128_any_true(bits);
}

void pack_bytes(ByteHeader* packed, const ByteLayout* layout, const ByteMatrix* source, uint32_t options) {
  const bool is_small = are_small(source, (size_t)layout->depth * layout->columns);
  const int32_t offset = !source->is_unsigned ? 0 : is_small ? 64 : 128;
  FILL_ZEROS(packed, 1);
  packed->format = choose_byte_format(options, is_small);
  packed->has_zero_points =
      store_for_each_column(column_zero_points(packed, layout), source->zero_points, layout, offset);
  store_for_each_column(column_scales(packed), source->scales, layout, 0);

  const ByteFormat* format = byte_format(packed->format);
  const int32_t width = format->panel_columns;
  const int32_t run = format->run;
  Square transposition;
  Square order;
  for (int32_t i = 0; i < 64; i++) {
    const int32_t column = i / run % width;
    const int32_t k = (i / (run * width) + (format->is_rotated ? column : 0)) * run + i % run;
    transposition.bytes[i] = i % 8 * 8 + i / 8;
    order.bytes[i] = k % 8 * 8 + column;
  }

  for (int32_t section = 0; section < layout->sections; section++) {
    for (int32_t column = 0; column < layout->padded_columns; column += width) {
      v128_t* const panel = (v128_t*)byte_panel(packed, layout, section, column);
      v128_t* to = panel + width / 4;
      v128_t sums[2] = {0};
      for (int32_t i = 0; i < layout->section_depth; i += 8) {
        const size_t k = (size_t)section * layout->section_depth + i;
        const int32_t depth_left = (int32_t)(layout->depth - k);
        const int32_t columns_left = layout->columns - column;
        Square square = {0};
        if (depth_left > 0 && columns_left > 0 && source->transposed) {
          const char* from = source->bytes + (size_t)column * layout->depth + k;
          square = load_square(from, layout->depth, columns_left, depth_left, offset);
          square = permuted(&square, &transposition);
        } else if (depth_left > 0 && columns_left > 0) {
          const char* from = source->bytes + k * layout->columns + column;
          square = load_square(from, layout->columns, depth_left, columns_left, offset);
        }
        v128_t sum = splat(0);
        for (int r = 0; r < 8; r++) sum = wasm_i16x8_add(sum, wasm_i16x8_load8x8(square.rows + r));
        sums[0] = wasm_i32x4_sub(sums[0], wasm_i32x4_extend_low_i16x8(sum));
        sums[1] = wasm_i32x4_sub(sums[1], wasm_i32x4_extend_high_i16x8(sum));
        square = permuted(&square, &order);
        for (int j = 0; j < width / 2; j++) *to++ = square.vectors[j];
      }
      for (int j = 0; j < width / 4; j++) {
        panel[j] = sums[j];
        to[j] = splat(1);
        to[j + width / 4] = splat(0);
      }
    }
  }
}
