#include "engines/copy/convert.h"

#include "base/parallel.h"
#include "simd/simd.h"

#define BLOCK 1024

typedef struct {
  char* to;
  const char* from;
  DType to_dtype;
  DType from_dtype;
  int32_t count;
} Conversion;

// Four elements: float32 lanes for F32 and C64, else int32 lanes. Only the first `count` need to be right.
ALWAYS_INLINE v128_t load_four(const char* from, DType dtype, int32_t count) {
  if (dtype == BOOL) return load_bools(from);
  const v128_t low = wasm_v128_load(from);
  if (dtype != C64) return low;
  return wasm_i32x4_shuffle(low, count > 2 ? wasm_v128_load(from + 16) : low, 0, 2, 4, 6);
}

ALWAYS_INLINE v128_t is_nonzero(v128_t x, bool is_float) {
  return is_float ? wasm_f32x4_ne(x, wasm_i32x4_splat(0)) : wasm_i32x4_ne(x, wasm_i32x4_splat(0));
}

ALWAYS_INLINE void store_four(char* to, DType dtype, v128_t x, bool is_float, int32_t count) {
  const v128_t zero = wasm_i32x4_splat(0);
  if (dtype == BOOL) {
    const v128_t mask = is_nonzero(x, is_float);
    store_bytes(to, masks_to_bools(mask, mask, mask, mask), count);
    return;
  }
  if (dtype == I32 && is_float) x = wasm_i32x4_trunc_sat_f32x4(x);
  if (dtype != I32 && !is_float) x = wasm_f32x4_convert_i32x4(x);
  if (dtype == C64) {
    store_lanes(to, wasm_i32x4_shuffle(x, zero, 0, 4, 1, 5), 2 * count);
    if (count > 2) store_lanes(to + 16, wasm_i32x4_shuffle(x, zero, 2, 6, 3, 7), 2 * (count - 2));
  } else {
    store_lanes(to, x, count);
  }
}

ALWAYS_INLINE void convert_run(char* to, DType to_dtype, const char* from, DType from_dtype, int32_t count) {
  const bool is_float = from_dtype == F32 || from_dtype == C64;
  for (; count > 0; count -= 4, to += 4 * dtype_width(to_dtype), from += 4 * dtype_width(from_dtype)) {
    store_four(to, to_dtype, load_four(from, from_dtype, count), is_float, min_i32(count, 4));
  }
}

// Converts whole groups of sixteen between two real dtypes, which are constants here.
ALWAYS_INLINE void convert_sixteens(char* to, DType to_dtype, const char* from, DType from_dtype, int32_t count) {
  const bool is_float = from_dtype == F32;
  NO_UNROLL for (; count > 0; count -= 16, to += 16 * dtype_width(to_dtype), from += 16 * dtype_width(from_dtype)) {
    v128_t x[4];
    UNROLL for (int i = 0; i < 4; i++) {
      x[i] = load_four(from + 4 * i * dtype_width(from_dtype), from_dtype, 4);
      if (to_dtype == BOOL) {
        x[i] = is_nonzero(x[i], is_float);
      } else {
        store_four(to + 16 * i, to_dtype, x[i], is_float, 4);
      }
    }
    if (to_dtype == BOOL) wasm_v128_store(to, masks_to_bools(x[0], x[1], x[2], x[3]));
  }
}

NOINLINE static void convert_blocks(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Conversion* job = context;
  const size_t first = (size_t)begin * BLOCK;
  const int32_t count = (int32_t)(__builtin_elementwise_min((size_t)end * BLOCK, (size_t)job->count) - first);
  char* to = job->to + first * dtype_width(job->to_dtype);
  const char* from = job->from + first * dtype_width(job->from_dtype);
  const int32_t whole = job->to_dtype == C64 || job->from_dtype == C64 ? 0 : count & ~15;
#define SPECIALISE(TO, FROM) \
  if (job->to_dtype == (TO) && job->from_dtype == (FROM)) convert_sixteens(to, TO, from, FROM, whole)
  SPECIALISE(F32, I32);
  SPECIALISE(F32, BOOL);
  SPECIALISE(I32, F32);
  SPECIALISE(I32, BOOL);
  SPECIALISE(BOOL, F32);
  SPECIALISE(BOOL, I32);
  convert_run(to + (size_t)whole * dtype_width(job->to_dtype), job->to_dtype,
              from + (size_t)whole * dtype_width(job->from_dtype), job->from_dtype, count - whole);
}

void convert(void* to, DType to_dtype, const void* from, DType from_dtype, int32_t count) {
  const Conversion job = {to, from, to_dtype, from_dtype, count};
  parallel_for(divide_up(count, BLOCK), BLOCK / 2.0F, convert_blocks, &job);
}

void convert_in_task(void* to, DType to_dtype, const void* from, DType from_dtype, int32_t count) {
  convert_blocks(&(Conversion){to, from, to_dtype, from_dtype, count}, 0, divide_up(count, BLOCK), 0);
}

// Bool bytes that an application wrote may be other than 0 and 1.
EXPORT(normalize_bools) void normalize_bools(uint8_t* bools, int32_t count) {
  for (; count > 0; count -= 16, bools += 16) {
    store_bytes(bools, wasm_u8x16_min(wasm_v128_load(bools), wasm_i8x16_splat(1)), min_i32(count, 16));
  }
}
