// DecodeElements: widens or narrows the elements that a model file stores to float32, int32 or bool. The file's bytes
// come as the words of an int32 tensor. Whole numbers that do not fit saturate.
#include "runtime/kernel.h"
#include "simd/simd_math.h"

#define TYPE_NAMES "bfloat16 float16 float64 bool int4 int8 int16 int64 uint4 uint8 uint16 uint32 uint64"
typedef enum { BFLOAT16, FLOAT16, FLOAT64, BOOL8, INT4, INT8, INT16, INT64, UINT4, UINT8, UINT16, UINT32, UINT64 } Type;
static const int8_t BITS[] = {16, 16, 64, 8, 4, 8, 16, 64, 4, 8, 16, 32, 64};

typedef struct {
  int32_t type;
  int32_t count;
  const char* from;
  char* to;
} Decoding;

// No subnormal float32 is an operand here, since x86 takes a slow path for those.
static inline v128_t widen_halves(v128_t halves) {
  const v128_t magnitude = wasm_v128_and(halves, INTS(0x7fff));
  const v128_t rebiased = wasm_i32x4_add(wasm_i32x4_shl(magnitude, 13), INTS((127 - 15) << 23));
  const v128_t not_finite = wasm_v128_and(wasm_i32x4_ge(magnitude, INTS(0x7c00)), INTS(0x7f800000));
  const v128_t subnormal = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(magnitude), FLOATS(0x1p-24F));
  const v128_t size = blend(wasm_i32x4_lt(magnitude, INTS(0x400)), subnormal, wasm_v128_or(rebiased, not_finite));
  return wasm_v128_or(size, wasm_i32x4_shl(wasm_v128_xor(halves, magnitude), 16));
}

static inline v128_t narrow_longs(v128_t first, v128_t second, bool is_signed) {
  const v128_t low = wasm_i32x4_shuffle(first, second, 0, 2, 4, 6);
  const v128_t high = wasm_i32x4_shuffle(first, second, 1, 3, 5, 7);
  const v128_t low_sign = wasm_i32x4_shr(low, 31);
  if (!is_signed) return blend(wasm_i32x4_eq(wasm_v128_or(high, low_sign), INTS(0)), low, INTS(INT32_MAX));
  return blend(wasm_i32x4_eq(high, low_sign), low, wasm_v128_xor(wasm_i32x4_shr(high, 31), INTS(INT32_MAX)));
}

// Each lane has one of four nibbles in its top bits.
static inline v128_t spread_nibbles(const char* from) {
  return wasm_i32x4_mul(wasm_v128_load16_splat(from), wasm_i32x4_const(1 << 28, 1 << 24, 1 << 20, 1 << 16));
}

// Four elements, of which `count` exist.
ALWAYS_INLINE v128_t decode_four(Type type, const char* from, int32_t count) {
  const v128_t first = wasm_v128_load(from);
  const v128_t second = BITS[type] == 64 && count > 2 ? wasm_v128_load(from + 16) : first;
  switch (type) {
    case BFLOAT16:
      return wasm_i32x4_shl(wasm_u32x4_extend_low_u16x8(first), 16);
    case FLOAT16:
      return widen_halves(wasm_u32x4_extend_low_u16x8(first));
    case FLOAT64:
      return wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(first), wasm_f32x4_demote_f64x2_zero(second), 0, 2);
    case BOOL8:
      return wasm_u8x16_min(first, wasm_u8x16_const_splat(1));
    case INT4:
      return wasm_i32x4_shr(spread_nibbles(from), 28);
    case INT8:
      return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(first));
    case INT16:
      return wasm_i32x4_extend_low_i16x8(first);
    case UINT4:
      return wasm_u32x4_shr(spread_nibbles(from), 28);
    case UINT8:
      return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(first));
    case UINT16:
      return wasm_u32x4_extend_low_u16x8(first);
    case UINT32:
      return wasm_u32x4_min(first, INTS(INT32_MAX));
    default:
      return narrow_longs(first, second, type == INT64);
  }
}

// An item is four elements.
static void decode_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Decoding job = *(const Decoding*)context;
  const size_t from_step = BITS[job.type] / 2;
  NO_UNROLL for (int32_t item = begin; item < end; item++) {
    const int32_t count = min_i32(4, job.count - 4 * item);
    const v128_t elements = decode_four(job.type, job.from + item * from_step, count);
    if (job.type == BOOL8) {
      store_bytes(job.to + (size_t)4 * item, elements, count);
    } else {
      store_lanes(job.to + (size_t)16 * item, elements, count);
    }
  }
}

static Status prepare(Op* op) {
  Decoding* job = OP_PLAN(op, Decoding);
  Shape shape;
  job->type = -1;
  TRY(attr_choice_or(op, "type", TYPE_NAMES, &job->type));
  ENSURE(job->type >= 0, "the attribute type is missing");
  TRY(attr_shape(op, "shape", &shape));
  TRY(op_declare_output(op, job->type <= FLOAT64 ? F32 : job->type == BOOL8 ? BOOL : I32, shape));
  job->count = op_output(op, 0)->size;
  const int32_t words = op_input(op, 0)->size;
  ENSURE((double)job->count * BITS[job->type] <= 32.0 * words, "%d words are too few for the shape %s", words,
         shape_text(&shape));
  return OK;
}

static Status run(Op* op) {
  Decoding* job = OP_PLAN(op, Decoding);
  job->from = op_input(op, 0)->data;
  job->to = op_output(op, 0)->data;
  parallel_for(divide_up(job->count, 4), 6, decode_items, job);
  return OK;
}

KERNEL(DecodeElements, .inputs = {{"words", I32}}, .attrs = {"type", "shape"}, .prepare = prepare, .run = run)
