// Transform and RotateWithOffset: each output pixel samples the image wherever a projective map sends it.
// Positions are doubles, which keeps them exact to a small part of a pixel and rounds ties as the cpu backend does.
#include "kernels/image/pixels.h"
#include "runtime/kernel.h"

// Pixels are located, and then fetched, this many at a time.
#define CHUNK 128

typedef enum { CONSTANT, CLAMP, REFLECT, WRAP } FillMode;

typedef struct {
  const Tensor* in;
  const Tensor* out;
  bool bilinear;
  FillMode fill_mode;
  const float* fill;  // the pixel outside the image
  // With (x, y) measured from the centre, the input position is (m0 x + m1 y + m2, m3 x + m4 y + m5) / (m6 x + m7 y +
  // 1).
  double matrix[8];
  double center[2];
  const Tensor* matrices;  // if present, takes the place of `matrix`: one row, or one for each image
} Warp;

static inline v128_t doubles(double x) { return wasm_f64x2_splat(x); }

// Brings two positions into [0, length - 1], by TensorFlow's formulas. NaN stays NaN.
static v128_t fold_inside(v128_t x, double length, FillMode mode) {
  const v128_t negative = wasm_f64x2_lt(x, doubles(0));
  const v128_t outside = wasm_v128_or(negative, wasm_f64x2_gt(x, doubles(length - 1)));
  if (!wasm_v128_any_true(outside)) return x;
  if (mode == REFLECT && length > 1) {
    const v128_t period = doubles(2 * length);
    x = wasm_f64x2_sub(x, wasm_f64x2_mul(period, wasm_f64x2_trunc(wasm_f64x2_div(x, period))));
    x = wasm_f64x2_add(x, wasm_v128_and(period, wasm_f64x2_lt(x, doubles(-length))));
    x = blend(wasm_f64x2_lt(x, doubles(0)), wasm_f64x2_sub(doubles(-1), x), x);
    x = blend(wasm_f64x2_ge(x, doubles(length)), wasm_f64x2_sub(doubles(2 * length - 1), x), x);
  } else if (mode == WRAP && length > 1) {
    v128_t turns = wasm_f64x2_trunc(wasm_f64x2_div(x, doubles(length - 1)));
    turns = wasm_f64x2_sub(turns, wasm_v128_and(negative, doubles(1)));
    x = wasm_f64x2_sub(x, wasm_v128_and(outside, wasm_f64x2_mul(doubles(length), turns)));
  }
  return wasm_f64x2_pmin(wasm_f64x2_pmax(x, doubles(0)), doubles(length - 1));
}

// A chunk's positions along one axis of the image.
typedef struct {
  _Alignas(16) double exact[CHUNK];
  int32_t whole[CHUNK];  // from -2 to the axis's length; NaN counts as -2
  float fraction[CHUNK];
} Positions;

static void project(Positions* along, const double* row, double x, double y, int32_t count) {
  const v128_t slope = doubles(row[0]);
  const v128_t from_y = doubles(row[1] * y);
  const v128_t offset = doubles(row[2]);
  v128_t xs = wasm_f64x2_make(x, x + 1);
  for (int32_t i = 0; i < count; i += 2, xs = wasm_f64x2_add(xs, doubles(2))) {
    wasm_v128_store(along->exact + i, wasm_f64x2_add(wasm_f64x2_add(wasm_f64x2_mul(slope, xs), from_y), offset));
  }
}

// A pixel whose divisor is zero has no position: the mask's bits make it NaN.
static void divide(Positions along[2], const double* matrix, double x, double y, int32_t count) {
  v128_t xs = wasm_f64x2_make(x, x + 1);
  for (int32_t i = 0; i < count; i += 2, xs = wasm_f64x2_add(xs, doubles(2))) {
    v128_t k =
        wasm_f64x2_add(wasm_f64x2_add(wasm_f64x2_mul(doubles(matrix[6]), xs), doubles(matrix[7] * y)), doubles(1));
    k = wasm_v128_or(k, wasm_f64x2_eq(k, doubles(0)));
    UNROLL for (int axis = 0; axis < 2; axis++) {
      wasm_v128_store(along[axis].exact + i, wasm_f64x2_div(wasm_v128_load(along[axis].exact + i), k));
    }
  }
}

NOINLINE static void split_positions(const Warp* warp, Positions* along, int32_t length, int32_t count) {
  if (warp->fill_mode != CONSTANT) {
    for (int32_t i = 0; i < count; i += 2) {
      wasm_v128_store(along->exact + i, fold_inside(wasm_v128_load(along->exact + i), length, warp->fill_mode));
    }
  }
  // Adding a half before the floor would also round up the double just below it, which quarter turns produce.
  const v128_t rounds_up_from = doubles(warp->bilinear ? 2 : 0.5);
  const v128_t least = doubles(-2);
  const v128_t most = doubles(length);
  // Adding this leaves a whole number in the low 32 bits of a double.
  const v128_t to_int = doubles(0x1.8p52);
  for (int32_t i = 0; i < count; i += 4) {
    v128_t whole[2];
    v128_t fraction[2];
    UNROLL for (int half = 0; half < 2; half++) {
      const v128_t x = wasm_f64x2_pmin(wasm_f64x2_pmax(least, wasm_v128_load(along->exact + i + 2 * half)), most);
      const v128_t floor = wasm_f64x2_floor(x);
      const v128_t rest = wasm_f64x2_sub(x, floor);
      whole[half] = wasm_i32x4_sub(wasm_f64x2_add(floor, to_int), wasm_f64x2_ge(rest, rounds_up_from));
      fraction[half] = wasm_f32x4_demote_f64x2_zero(rest);
    }
    wasm_v128_store(along->whole + i, wasm_i32x4_shuffle(whole[0], whole[1], 0, 2, 4, 6));
    wasm_v128_store(along->fraction + i, wasm_i64x2_shuffle(fraction[0], fraction[1], 0, 2));
  }
}

typedef struct {
  Positions along[2];          // x, then y
  uint32_t corners[4][CHUNK];  // the addresses of the top left, top right, bottom left and bottom right pixels
  int32_t is_single[CHUNK];    // all four are one pixel, which is then copied: it may be infinite
} Chunk;

ALWAYS_INLINE void locate_corners(const Warp* warp, Chunk* chunk, const float* image, int32_t count, bool bilinear) {
  const int32_t* dims = warp->in->shape.dims;
  const v128_t height = wasm_i32x4_splat(dims[1]);
  const v128_t width = wasm_i32x4_splat(dims[2]);
  const v128_t pixel_bytes = wasm_u32x4_splat(4U * dims[3]);
  const v128_t row_bytes = wasm_u32x4_splat(4U * dims[3] * dims[2]);
  const v128_t fill = wasm_u32x4_splat((uintptr_t)warp->fill);
  const v128_t origin = wasm_u32x4_splat((uintptr_t)image);
  for (int32_t i = 0; i < count; i += 4) {
    const v128_t x = wasm_v128_load(chunk->along[0].whole + i);
    const v128_t y = wasm_v128_load(chunk->along[1].whole + i);
    const v128_t first =
        wasm_i32x4_add(origin, wasm_i32x4_add(wasm_i32x4_mul(x, pixel_bytes), wasm_i32x4_mul(y, row_bytes)));
    const v128_t top_left = blend(wasm_v128_and(wasm_u32x4_lt(x, width), wasm_u32x4_lt(y, height)), first, fill);
    wasm_v128_store(chunk->corners[0] + i, top_left);
    if (!bilinear) continue;

    // A position that hits a pixel reads no neighbour. These masks are -1 where it does not.
    const v128_t to_right = wasm_f32x4_gt(wasm_v128_load(chunk->along[0].fraction + i), splat(0));
    const v128_t to_bottom = wasm_f32x4_gt(wasm_v128_load(chunk->along[1].fraction + i), splat(0));
    v128_t is_single = wasm_i32x4_splat(-1);
    UNROLL for (int corner = 1; corner < 4; corner++) {
      const v128_t right = corner & 1 ? to_right : wasm_i32x4_splat(0);
      const v128_t down = corner & 2 ? to_bottom : wasm_i32x4_splat(0);
      const v128_t inside =
          wasm_v128_and(wasm_u32x4_lt(wasm_i32x4_sub(x, right), width), wasm_u32x4_lt(wasm_i32x4_sub(y, down), height));
      const v128_t step = wasm_i32x4_add(wasm_v128_and(right, pixel_bytes), wasm_v128_and(down, row_bytes));
      const v128_t address = blend(inside, wasm_i32x4_add(first, step), fill);
      wasm_v128_store(chunk->corners[corner] + i, address);
      is_single = wasm_v128_and(is_single, wasm_i32x4_eq(address, top_left));
    }
    wasm_v128_store(chunk->is_single + i, is_single);
  }
}

ALWAYS_INLINE v128_t interpolated_lanes(const void* context, Packing packing, int32_t i, uint32_t skip) {
  const Chunk* chunk = context;
  const v128_t top_left = load_pixels(packing, NULL, chunk->corners[0], i, skip);
  if (packing != FOUR_PIXELS && chunk->is_single[i]) return top_left;
  const v128_t across = load_per_pixel(packing, chunk->along[0].fraction, i);
  const v128_t top = lerp(top_left, load_pixels(packing, NULL, chunk->corners[1], i, skip), across);
  const v128_t bottom = lerp(load_pixels(packing, NULL, chunk->corners[2], i, skip),
                             load_pixels(packing, NULL, chunk->corners[3], i, skip), across);
  const v128_t value = lerp(top, bottom, load_per_pixel(packing, chunk->along[1].fraction, i));
  return packing == FOUR_PIXELS ? blend(wasm_v128_load(chunk->is_single + i), top_left, value) : value;
}

NOINLINE static void fetch_pixels(const Warp* warp, Chunk* chunk, float* out, const float* image, int32_t count) {
  const int32_t channels = warp->in->shape.dims[3];
  if (warp->bilinear) {
    locate_corners(warp, chunk, image, count, true);
    write_pixels(interpolated_lanes, chunk, out, count, channels);
  } else {
    locate_corners(warp, chunk, image, count, false);
    gather_pixels(out, NULL, chunk->corners[0], count, channels);
  }
}

static void warp_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Warp* warp = context;
  const int32_t* in = warp->in->shape.dims;
  const int32_t* out = warp->out->shape.dims;
  const int32_t image_size = warp->in->size / in[0];
  Chunk chunk;
  for (int32_t row = begin; row < end; row++) {
    const int32_t image = row / out[1];
    double matrix[8];
    for (int i = 0; i < 8; i++) {
      const Tensor* given = warp->matrices;
      matrix[i] = given ? ((const float*)given->data)[(given->size > 8 ? 8 * image : 0) + i] : warp->matrix[i];
    }
    const double y = row % out[1] - warp->center[1];
    for (int32_t column = 0; column < out[2]; column += CHUNK) {
      const int32_t count = min_i32(CHUNK, out[2] - column);
      const int32_t padded = round_up(count, 4);
      const double x = column - warp->center[0];
      for (int axis = 0; axis < 2; axis++) project(&chunk.along[axis], matrix + 3 * axis, x, y, padded);
      if (matrix[6] != 0 || matrix[7] != 0) divide(chunk.along, matrix, x, y, padded);
      for (int axis = 0; axis < 2; axis++) split_positions(warp, &chunk.along[axis], in[2 - axis], padded);
      fetch_pixels(warp, &chunk, (float*)warp->out->data + (row * out[2] + column) * out[3],
                   (const float*)warp->in->data + image * image_size, count);
    }
  }
}

// fillValue is one number, or one for each channel. After three colours, a fourth channel is opaque.
static Status run(Op* op) {
  Warp* warp = OP_PLAN(op, Warp);
  warp->in = op_input(op, 0);
  warp->out = op_output(op, 0);
  const int32_t* dims = warp->out->shape.dims;
  const Attr* given = attr_get(op, "fillValue");
  const double* values = given->values;
  float* fill = NULL;
  SCRATCH(op->scratch, fill, dims[3]);
  for (int32_t c = 0; c < dims[3]; c++) {
    if (given->kind == ATTR_LIST) {
      fill[c] = c < given->count ? (float)values[c] : 255;
    } else {
      fill[c] = given->kind == ATTR_NUMBER ? (float)values[0] : 0;
    }
  }
  warp->fill = fill;
  const float pixel_cycles = (warp->bilinear ? 2.0F : 1.0F) * (8 + 0.5F * (float)dims[3]);
  parallel_for(dims[0] * dims[1], (float)dims[2] * pixel_cycles, warp_rows, warp);
  return OK;
}

static Status declare_warped(Op* op, Shape shape) {
  const Attr* fill = attr_get(op, "fillValue");
  const int32_t channels = shape.dims[3];
  ENSURE(fill->kind != ATTR_TEXT, "fillValue must be a number or a list of numbers");
  ENSURE(fill->kind != ATTR_LIST || fill->count >= (channels == 4 ? 3 : channels),
         "fillValue has %d numbers, but image has %d channels", fill->count, channels);
  return op_declare_output(op, F32, shape);
}

static Status prepare_rotate(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  const Shape* shape = &op_input(op, 0)->shape;
  double radians = 0;
  TRY(attr_number(op, "radians", &radians));
  const Attr* center = attr_get(op, "center");
  ENSURE(center->kind == ATTR_NUMBER || (center->kind == ATTR_LIST && center->count == 2),
         "center must be one number or two");
  const double x = shape->dims[2] * ((const double*)center->values)[0];
  const double y = shape->dims[1] * ((const double*)center->values)[center->count - 1];
  const double sine = __builtin_sin(radians);
  const double cosine = __builtin_cos(radians);
  *OP_PLAN(op, Warp) = (Warp){.matrix = {cosine, -sine, x, sine, cosine, y}, .center = {x, y}};
  return declare_warped(op, *shape);
}

KERNEL(RotateWithOffset, .inputs = {{"image", AS_F32}}, .attrs = {"radians", "fillValue", "center"},
       .prepare = prepare_rotate, .run = run)

static Status prepare_transform(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  Shape shape = op_input(op, 0)->shape;
  const Tensor* matrices = op_input(op, 1);
  ENSURE(shape_equal(&matrices->shape, &SHAPE(1, 8)) || shape_equal(&matrices->shape, &SHAPE(shape.dims[0], 8)),
         "transforms must have shape [1,8] or [%d,8], but has %s", shape.dims[0], shape_text(&matrices->shape));
  int32_t bilinear = 0;
  int32_t fill_mode = CONSTANT;
  TRY(attr_choice_or(op, "interpolation", "nearest bilinear", &bilinear));
  TRY(attr_choice_or(op, "fillMode", "constant nearest reflect wrap", &fill_mode));
  if (attr_present(op, "outputShape")) TRY(attr_tuple(op, "outputShape", 0, 2, &shape.dims[1]));
  *OP_PLAN(op, Warp) = (Warp){.bilinear = bilinear, .fill_mode = (FillMode)fill_mode, .matrices = matrices};
  return declare_warped(op, shape);
}

KERNEL(Transform, .inputs = {{"image", AS_F32}, {"transforms", AS_F32}},
       .attrs = {"interpolation", "fillMode", "fillValue", "outputShape"}, .prepare = prepare_transform, .run = run)
