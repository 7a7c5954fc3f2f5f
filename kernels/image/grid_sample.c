// GridSample: interpolates images of one to three axes, with their channels last, at the points of a grid. A point has
// a coordinate from -1 to 1 for each axis, the innermost first. The taps of four points are found together.
#include "runtime/kernel.h"
#include "simd/simd.h"

#define MAX_SPATIAL_AXES 3
#define MAX_TAPS (4 * 4 * 4)

// A mode has 1 << mode taps on an axis.
enum { NEAREST, LINEAR, CUBIC };
enum { ZEROS, BORDER, REFLECTION };

typedef struct {
  const Tensor* images;
  const float* grid;
  float* out;
  int32_t axes;
  int32_t points;  // of one image
  int32_t mode;
  int32_t padding;
  bool aligned;
} Sampling;

// For each of four points: the pixel that it reads, or -1 for none, and that pixel's weight.
typedef struct {
  __i32x4 pixel;
  __f32x4 weight;
} Tap;

static __f32x4 weight_at(int32_t mode, __f32x4 distance) {
  if (mode == NEAREST) return (__f32x4)splat(1);
  if (mode == LINEAR) return 1 - distance;
  // Keys' cubic, with a = -0.75.
  const __f32x4 inner = (1.25F * distance - 2.25F) * distance * distance + 1;
  const __f32x4 outer = ((-0.75F * distance + 3.75F) * distance - 6) * distance + 3;
  return (__f32x4)wasm_v128_bitselect((v128_t)inner, (v128_t)outer, (v128_t)(distance <= 1));
}

static __i32x4 pixel_at(const Sampling* job, __f32x4 place, int32_t length) {
  if (job->padding == REFLECTION && length > 1) {
    const float period = 2 * (float)(length - job->aligned);
    place -= period * (__f32x4)wasm_f32x4_floor((v128_t)(place / period));
    place = (__f32x4)wasm_f32x4_pmin((v128_t)place, (v128_t)(period - (float)!job->aligned - place));
  }
  const v128_t pixel = wasm_i32x4_trunc_sat_f32x4((v128_t)place);
  const v128_t nearest = wasm_i32x4_min(wasm_i32x4_max(pixel, wasm_i32x4_splat(0)), wasm_i32x4_splat(length - 1));
  return job->padding == ZEROS ? nearest | (pixel != nearest) : nearest;
}

// Returns the number of taps.
static int32_t find_taps(const Sampling* job, const float* grid, int32_t points, Tap* taps) {
  int32_t count = 1;
  taps[0] = (Tap){.weight = (__f32x4)splat(1)};
  for (int32_t axis = 0; axis < job->axes; axis++) {
    const int32_t length = job->images->shape.dims[1 + axis];
    __f32x4 x = {0};
    for (int32_t i = 0; i < points; i++) x[i] = grid[(i + 1) * job->axes - 1 - axis];
    x = job->aligned ? (x + 1) * 0.5F * (float)(length - 1) : ((x + 1) * (float)length - 1) * 0.5F;
    const __f32x4 base = (__f32x4)(job->mode == NEAREST ? wasm_f32x4_nearest((v128_t)x) : wasm_f32x4_floor((v128_t)x));
    // From the last, so that the taps of the earlier axes are overwritten last.
    for (int32_t k = (1 << job->mode) - 1; k >= 0; k--) {
      const float shift = (float)(k - (job->mode == CUBIC));
      const __f32x4 weight = weight_at(job->mode, (__f32x4)wasm_f32x4_abs((v128_t)(x - base - shift)));
      const __i32x4 pixel = pixel_at(job, base + shift, length);
      NO_UNROLL for (int32_t i = 0; i < count; i++) {
        const __i32x4 outside = (taps[i].pixel | pixel) >> 31;
        taps[k * count + i] = (Tap){(taps[i].pixel * length + pixel) | outside, taps[i].weight * weight};
      }
    }
    count <<= job->mode;
  }
  return count;
}

// An item is four points of one image.
static void sample_items(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Sampling* job = context;
  const Shape* shape = &job->images->shape;
  const int32_t channels = shape->dims[shape->rank - 1];
  const int32_t items = divide_up(job->points, 4);
  Tap taps[MAX_TAPS];
  for (int32_t item = begin; item < end; item++) {
    const float* image = (const float*)job->images->data + item / items * (job->images->size / shape->dims[0]);
    const int32_t first = item / items * job->points + item % items * 4;
    const int32_t points = min_i32(4, job->points - item % items * 4);
    const int32_t count = find_taps(job, job->grid + first * job->axes, points, taps);
    NO_UNROLL for (int32_t point = 0; point < points; point++) {
      NO_UNROLL for (int32_t c = 0; c < channels; c += 4) {
        v128_t sum = {0};
        NO_UNROLL for (const Tap* tap = taps; tap < taps + count; tap++) {
          const int32_t pixel = ((const int32_t*)&tap->pixel)[point];
          const v128_t weight = wasm_v128_load32_splat((const float*)&tap->weight + point);
          if (pixel >= 0) sum = madd(wasm_v128_load(image + pixel * channels + c), weight, sum);
        }
        store_lanes(job->out + (first + point) * channels + c, sum, channels - c);
      }
    }
  }
}

static Status prepare(Op* op) {
  const Shape* images = &op_input(op, 0)->shape;
  Shape shape = op_input(op, 1)->shape;
  Sampling* job = OP_PLAN(op, Sampling);
  *job = (Sampling){.axes = images->rank - 2, .mode = LINEAR, .aligned = attr_flag(op, "alignCorners")};
  ENSURE(job->axes >= 1 && job->axes <= MAX_SPATIAL_AXES, "images must have rank 3 to 5, but has shape %s",
         shape_text(images));
  ENSURE(shape.rank == images->rank && shape.dims[0] == images->dims[0] && shape.dims[shape.rank - 1] == job->axes,
         "a grid of shape %s does not fit images of shape %s", shape_text(&shape), shape_text(images));
  TRY(attr_choice_or(op, "mode", "nearest linear cubic", &job->mode));
  TRY(attr_choice_or(op, "padding", "zeros border reflection", &job->padding));
  shape.dims[shape.rank - 1] = images->dims[shape.rank - 1];
  TRY(op_declare_output(op, F32, shape));
  ENSURE(op_input(op, 0)->size > 0 || op_output(op, 0)->size == 0, "cannot sample empty images of shape %s",
         shape_text(images));
  return OK;
}

static Status run(Op* op) {
  Sampling* job = OP_PLAN(op, Sampling);
  const Shape* shape = &op_output(op, 0)->shape;
  job->images = op_input(op, 0);
  job->grid = op_input(op, 1)->data;
  job->out = op_output(op, 0)->data;
  job->points = shape_product(shape, 1, shape->rank - 1);
  const float cycles = (float)(1 << job->mode * job->axes) * (20 + 2 * (float)shape->dims[shape->rank - 1]);
  parallel_for(shape->dims[0] * divide_up(job->points, 4), cycles, sample_items, job);
  return OK;
}

KERNEL(GridSample, .inputs = {{"images", AS_F32}, {"grid", AS_F32}}, .attrs = {"mode", "padding", "alignCorners"},
       .prepare = prepare, .run = run)
