// FusedBatchNorm: (x - mean) * gain + offset, where gain = scale / sqrt(variance + epsilon) is computed once.
// The mean is not folded into the offset, since that would lose the digits of an x that is close to a large mean.
#include "engines/broadcast/broadcast.h"
#include "runtime/kernel.h"
#include "simd/lane_loop.h"

enum { X, MEAN, VARIANCE, SCALE, OFFSET };

typedef struct {
  float epsilon;
  Shape gain_shape;
} Plan;

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  plan->epsilon = 0.001F;
  TRY(attr_float_or(op, "varianceEpsilon", &plan->epsilon));
  const Shape* shape = &op_input(op, X)->shape;
  for (int32_t i = MEAN; i <= OFFSET; i++) {
    const Tensor* part = op_input(op, i);
    ENSURE(!part || broadcasts_to(&part->shape, shape), "%s has shape %s, which does not broadcast to x's shape %s",
           op->kernel->inputs[i].name, shape_text(&part->shape), shape_text(shape));
  }
  plan->gain_shape = op_input(op, VARIANCE)->shape;
  if (op_input(op, SCALE)) TRY(broadcast_shapes(&plan->gain_shape, &op_input(op, SCALE)->shape));
  return op_declare_output(op, F32, *shape);
}

ALWAYS_INLINE v128_t gain_lanes(const void* epsilon, const v128_t* in) {
  return wasm_f32x4_div(in[0], wasm_f32x4_sqrt(wasm_f32x4_add(in[1], wasm_v128_load32_splat(epsilon))));
}

static void gain_loop(int32_t count, void* out, const void* const* inputs, UNUSED uint32_t scalars,
                      const void* epsilon) {
  lane_loop((LaneOp){.apply = gain_lanes, .context = epsilon, .inputs = 2, .width = 4}, count, out, inputs, 0);
}

ALWAYS_INLINE v128_t normalize_lanes(UNUSED const void* context, const v128_t* in) {
  return madd(wasm_f32x4_sub(in[0], in[1]), in[2], in[3]);
}

FLAT_LOOP(normalize_loop) {
  lane_loop((LaneOp){.apply = normalize_lanes, .inputs = 4, .width = 4, .unrolled = true}, count, out, inputs, 0);
}

// Padded, since a tensor is read in whole vectors.
static _Alignas(16) float one[8] = {1};
static _Alignas(16) float zero[8] = {0};
static const Tensor DEFAULT_SCALE = {.data = one, .dtype = F32, .size = 1};
static const Tensor DEFAULT_OFFSET = {.data = zero, .dtype = F32, .size = 1};

static Status run(Op* op) {
  const Plan* plan = OP_PLAN(op, Plan);
  const Tensor* scale = op_input(op, SCALE) ? op_input(op, SCALE) : &DEFAULT_SCALE;
  const Tensor* offset = op_input(op, OFFSET) ? op_input(op, OFFSET) : &DEFAULT_OFFSET;

  const int32_t gain_count = shape_product(&plan->gain_shape, 0, plan->gain_shape.rank);
  float* gains = NULL;
  SCRATCH(op->scratch, gains, gain_count);
  const Tensor gain = {.data = gains, .dtype = F32, .size = gain_count, .shape = plan->gain_shape};
  const Broadcast find_gain = {.loop = gain_loop, .params = &plan->epsilon, .cycles = 2};
  broadcast_run(&find_gain, &gain, (const Tensor*[]){scale, op_input(op, VARIANCE)}, 2);

  const Broadcast normalize = {.loop = normalize_loop, .cycles = 0.75F};
  broadcast_run(&normalize, op_output(op, 0), (const Tensor*[]){op_input(op, X), op_input(op, MEAN), &gain, offset}, 4);
  return OK;
}

KERNEL(FusedBatchNorm,
       .inputs = {{"x", AS_F32},
                  {"mean", AS_F32},
                  {"variance", AS_F32},
                  {"scale", AS_F32 | OPTIONAL},
                  {"offset", AS_F32 | OPTIONAL}},
       .attrs = {"varianceEpsilon"}, .prepare = prepare, .run = run)
