// Local response normalisation and its gradient. With sums over the channels within depthRadius of each:
//
//   y = x norm^-beta, where norm = bias + alpha sum(x^2)
//   dx = dy norm^-beta - 2 alpha beta x sum(dy y / norm)
#include "engines/copy/copy_plane.h"
#include "engines/reduce/reduce.h"
#include "runtime/kernel.h"
#include "simd/simd_math.h"

typedef struct {
  int32_t channels;
  int32_t radius;
  float bias;
  float alpha;
  float beta;
  const float* x;
  const float* y;  // NULL in the forward op, as is dy
  const float* dy;
  float* out;
  float* scratch;
  int32_t scratch_size;  // of one thread
} Normalization;

static v128_t inverse_power(v128_t norm, float beta) {
  if (beta == 0) return splat(1);
  if (beta == 0.5F || beta == 0.75F) {
    const v128_t root = wasm_f32x4_sqrt(norm);
    return wasm_f32x4_div(splat(1), beta == 0.5F ? root : wasm_f32x4_mul(root, wasm_f32x4_sqrt(root)));
  }
  // Only a whole power of a negative number exists.
  const bool whole = beta == __builtin_floorf(beta);
  const bool odd = whole && beta / 2 != __builtin_floorf(beta / 2);
  const v128_t power = exp_f32(wasm_f32x4_mul(log_f32(whole ? magnitude_of(norm) : norm), splat(-beta)));
  return odd ? wasm_v128_or(power, sign_bit(norm)) : power;
}

// `terms` has `radius` zeros on either side.
static void sum_neighbours(const Normalization* lrn, float* sums, const float* terms) {
  REDUCE_SUM_F32.columns((int32_t*)sums, (const int32_t*)terms - lrn->radius, lrn->channels, 2 * lrn->radius + 1, 1,
                         false);
}

static void normalize_pixels(const void* context, int32_t begin, int32_t end, int thread) {
  const Normalization* lrn = context;
  const int32_t channels = lrn->channels;
  float* sums = lrn->scratch + thread * lrn->scratch_size;
  float* terms = sums + channels + lrn->radius;
  for (int32_t first = begin * channels; first < end * channels; first += channels) {
    const float* x = lrn->x + first;
    float* out = lrn->out + first;
    for (int32_t i = 0; i < channels; i += 4) {
      store_lanes(terms + i, wasm_f32x4_mul(wasm_v128_load(x + i), wasm_v128_load(x + i)), channels - i);
    }
    sum_neighbours(lrn, sums, terms);
    for (int32_t i = 0; i < channels; i += 4) {
      const v128_t norm = madd(wasm_v128_load(sums + i), splat(lrn->alpha), splat(lrn->bias));
      const v128_t scaled = wasm_v128_load(lrn->dy ? lrn->dy + first + i : x + i);
      store_lanes(out + i, wasm_f32x4_mul(scaled, inverse_power(norm, lrn->beta)), channels - i);
      if (!lrn->dy) continue;
      store_lanes(terms + i, wasm_f32x4_div(wasm_f32x4_mul(scaled, wasm_v128_load(lrn->y + first + i)), norm),
                  channels - i);
    }
    if (!lrn->dy) continue;
    sum_neighbours(lrn, sums, terms);
    for (int32_t i = 0; i < channels; i += 4) {
      const v128_t slope = wasm_f32x4_mul(wasm_v128_load(x + i), splat(2 * lrn->alpha * lrn->beta));
      store_lanes(out + i, nmadd(slope, wasm_v128_load(sums + i), wasm_v128_load(out + i)), channels - i);
    }
  }
}

static Status prepare(Op* op) {
  const Shape* shape = &op_input(op, 0)->shape;
  TRY(op_expect_rank(op, 0, 4));
  for (int32_t i = 1; i < op->input_count; i++) {
    ENSURE(shape_equal(&op_input(op, i)->shape, shape), "%s must have the shape of x, %s, but has %s",
           op->kernel->inputs[i].name, shape_text(shape), shape_text(&op_input(op, i)->shape));
  }
  Normalization* lrn = OP_PLAN(op, Normalization);
  *lrn = (Normalization){.channels = shape->dims[3]};
  TRY(attr_int(op, "depthRadius", 0, &lrn->radius));
  TRY(attr_float(op, "bias", &lrn->bias));
  TRY(attr_float(op, "alpha", &lrn->alpha));
  TRY(attr_float(op, "beta", &lrn->beta));
  return op_declare_output(op, F32, *shape);
}

static Status run(Op* op) {
  const Tensor* out = op_output(op, 0);
  Normalization* lrn = OP_PLAN(op, Normalization);
  lrn->radius = min_i32(lrn->radius, lrn->channels - 1);
  lrn->x = op_input(op, 0)->data;
  lrn->out = out->data;
  if (op->input_count > 1) {
    lrn->y = op_input(op, 1)->data;
    lrn->dy = op_input(op, 2)->data;
  }
  // The sums, the padded terms, and a cache line that keeps the threads apart.
  const double scratch_size = 2.0 * lrn->channels + 2.0 * lrn->radius + 16;
  SCRATCH(op->scratch, lrn->scratch, scratch_size * parallel_threads());
  lrn->scratch_size = (int32_t)scratch_size;
  FILL_ZEROS(lrn->scratch, lrn->scratch_size * parallel_threads());
  parallel_for(out->size / lrn->channels, 40 + (float)lrn->channels * (4 + (float)lrn->radius), normalize_pixels, lrn);
  return OK;
}

#define LRN_ATTRS "depthRadius", "bias", "alpha", "beta"

KERNEL(LRN, .inputs = {{"x", AS_F32}}, .attrs = {LRN_ATTRS}, .prepare = prepare, .run = run)
KERNEL(LRNGrad, .inputs = {{"x", AS_F32}, {"y", AS_F32}, {"dy", AS_F32}}, .attrs = {LRN_ATTRS}, .prepare = prepare,
       .run = run)
