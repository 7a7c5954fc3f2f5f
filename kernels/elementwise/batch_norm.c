// FusedBatchNorm: (x - mean) * gain + offset, where gain = scale / sqrt(variance + epsilon) is computed once.
// The mean is not folded into the offset, since that would lose the digits of an x that is close to a large mean.
#include "engines/broadcast/broadcast.h"
#include "program/rules.h"
#include "runtime/kernel.h"
#include "simd/lane_loop.h"

enum { X, MEAN, VARIANCE, SCALE, OFFSET };

typedef struct {
  float epsilon;
  Shape gain_shape;
} Plan;

static Status read_epsilon(Op* op) {
  float* epsilon = &OP_PLAN(op, Plan)->epsilon;
  *epsilon = 0.001F;
  return attr_present(op, "varianceEpsilon") ? attr_float(op, "varianceEpsilon", epsilon) : OK;
}

static Status prepare(Op* op) {
  Plan* plan = OP_PLAN(op, Plan);
  TRY(read_epsilon(op));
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

CLAMPED_LOOP(normalize_and_clamp, normalize_lanes, 4)

// Padded, since a tensor is read in whole vectors.
static _Alignas(16) float one[8] = {1};
static _Alignas(16) float zero[8] = {0};
static const Tensor DEFAULT_SCALE = {.data = one, .dtype = F32, .size = 1};
static const Tensor DEFAULT_OFFSET = {.data = zero, .dtype = F32, .size = 1};

static Elementwise gain_of(const Tensor* scale, const Tensor* variance, const Plan* plan) {
  return (Elementwise){{.loop = gain_loop, .params = plan, .cycles = 2}, {scale ? scale : &DEFAULT_SCALE, variance}, 2};
}

static Elementwise normalized(const Tensor* x, const Tensor* mean, const Tensor* gain, const Tensor* offset) {
  return (Elementwise){{.loop = normalize_loop, .cycles = 0.75F, .clamped = normalize_and_clamp},
                       {x, mean, gain, offset ? offset : &DEFAULT_OFFSET},
                       4};
}

static Status run(Op* op) {
  const Plan* plan = OP_PLAN(op, Plan);
  const int32_t gain_count = shape_product(&plan->gain_shape, 0, plan->gain_shape.rank);
  float* gains = NULL;
  SCRATCH(op->scratch, gains, gain_count);
  const Tensor gain = {.data = gains, .dtype = F32, .size = gain_count, .shape = plan->gain_shape};
  const Elementwise first = gain_of(op_input(op, SCALE), op_input(op, VARIANCE), plan);
  broadcast_run(&first.how, &gain, first.inputs, first.input_count);
  const Elementwise second = normalized(op_input(op, X), op_input(op, MEAN), &gain, op_input(op, OFFSET));
  broadcast_run(&second.how, op_output(op, 0), second.inputs, second.input_count);
  return OK;
}

KERNEL(FusedBatchNorm,
       .inputs = {{"x", AS_F32},
                  {"mean", AS_F32},
                  {"variance", AS_F32},
                  {"scale", AS_F32 | OPTIONAL},
                  {"offset", AS_F32 | OPTIONAL}},
       .attrs = {"varianceEpsilon"}, .prepare = prepare, .run = run, .never_fails = true)

// In a program the two loops are nodes of their own, so that the second can follow a convolution as a step.

static Status prepare_part(Op* op) {
  TRY(read_epsilon(op));
  Shape shape = {0};
  for (int32_t i = 0; i < op->input_count; i++) {
    if (op_input(op, i)) TRY(broadcast_shapes(&shape, &op_input(op, i)->shape));
  }
  return op_declare_output(op, F32, shape);
}

static bool gain_part(const Op* op, Elementwise* loop) {
  *loop = gain_of(op_input(op, 0), op_input(op, 1), OP_PLAN(op, const Plan));
  return true;
}

static bool normalizing_part(const Op* op, Elementwise* loop) {
  *loop = normalized(op_input(op, 0), op_input(op, 1), op_input(op, 2), op_input(op, 3));
  return true;
}

#define PART(...)                \
  {.name = "FusedBatchNorm",     \
   .attrs = {"varianceEpsilon"}, \
   .prepare = prepare_part,      \
   .run = op_run_elementwise,    \
   __VA_ARGS__}
static const Kernel GAIN = PART(.inputs = {{"", AS_F32 | OPTIONAL | LIST}}, .elementwise = gain_part);
static const Kernel NORMALIZE = PART(.inputs = {{"", AS_F32 | OPTIONAL | LIST}}, .elementwise = normalizing_part);

static bool split_batch_norm(Node* node) {
  const Op* op = node->kernel != &GAIN && node->kernel != &NORMALIZE ? node_prepare(node) : NULL;
  if (!op) return false;
  const Shape shape = OP_PLAN(op, const Plan)->gain_shape;
  const Tensor tensor = {
      .dtype = F32, .stored_dtype = F32, .size = shape_product(&shape, 0, shape.rank), .shape = shape};
  // The gain must be there before the convolution runs.
  const Value* scale = node->inputs[SCALE].value;
  const bool is_known = !node->inputs[VARIANCE].value->producer && !(scale && scale->producer);
  Node* gain = program_add_node(node->program, is_known ? NULL : node->previous, &GAIN, 2, 1);
  const Operand gains = {program_add_value(node->program, sizeof(float), tensor.size), tensor};
  if (!gain || !gains.value) return false;
  gain->attrs = node->attrs;
  node_set_input(gain, 0, node->inputs[SCALE]);
  node_set_input(gain, 1, node->inputs[VARIANCE]);
  node_set_output(gain, 0, gains);
  node->kernel = &NORMALIZE;
  node_set_input(node, 2, gains);
  node_set_input(node, 3, node->inputs[OFFSET]);
  node_set_input(node, OFFSET, (Operand){0});
  return true;
}

RULE(FusedBatchNorm, split_batch_norm)
