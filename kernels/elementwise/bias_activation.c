#include "kernels/elementwise/bias_activation.h"

#include "engines/copy/copy_plane.h"
#include "kernels/elementwise/activations.h"
#include "kernels/elementwise/arithmetic.h"
#include "runtime/attr.h"

enum { BIAS_INPUT = 2, SLOPES_INPUT };

static Status align_operand(const char* name, const Shape* out, int32_t channel_axis, Tensor* operand) {
  const Shape given = operand->shape;
  Shape* shape = &operand->shape;
  if (given.rank == 1) {
    // A vector lies along the channels, in either data format.
    while (shape->rank < out->rank - channel_axis) shape->dims[shape->rank++] = 1;
  } else if (given.rank > out->rank) {
    // tfjs-core merges the batch axes of a fused matMul's operands, but not those of its bias.
    const int32_t merged = given.rank - out->rank + 1;
    *shape = SHAPE(shape_product(&given, 0, merged));
    TRY(shape_extend(shape, &given, merged, given.rank));
  }
  ENSURE(broadcasts_to(shape, out), "%s of shape %s does not broadcast to the result's shape %s", name,
         shape_text(&given), shape_text(out));
  return OK;
}

static bool is_per_channel(const Tensor* operand, const Shape* out, int32_t channel_axis) {
  if (operand->dtype == ABSENT || operand->size == 1) return true;
  const int32_t axis = channel_axis - (out->rank - operand->shape.rank);
  return axis >= 0 && operand->shape.dims[axis] == operand->size;
}

enum { LINEAR, LEAKY_RELU };

static Status find_activation(const Op* op, int32_t* position, const MapKernel** activation) {
  static const MapKernel* const MAPS[] = {NULL, &PRELU, &ELU, &PRELU, &RELU, &RELU6, &SIGMOID};
  *position = LINEAR;
  TRY(attr_choice_or(op, "activation", "linear leakyrelu elu prelu relu relu6 sigmoid", position));
  *activation = MAPS[*position];
  return OK;
}

Status read_activation(const Op* op, const MapKernel** activation) {
  return find_activation(op, &(int32_t){0}, activation);
}

Status bias_activation_prepare(Op* op, int32_t channel_axis, BiasActivation* ending) {
  const Shape* out = &op_output(op, 0)->shape;
  int32_t position = 0;
  TRY(find_activation(op, &position, &ending->activation));
  ending->channel_axis = channel_axis;
  ending->bias.dtype = ending->slopes.dtype = ABSENT;
  ending->alpha = 0.2F;
  if (op->input_count > BIAS_INPUT && op_input(op, BIAS_INPUT)) {
    ending->bias = *op_input(op, BIAS_INPUT);
    TRY(align_operand("the bias", out, channel_axis, &ending->bias));
  }
  if (position == LEAKY_RELU) {
    TRY(attr_float_or(op, "leakyreluAlpha", &ending->alpha));
    ending->slopes = (Tensor){.data = &ending->alpha, .dtype = F32, .size = 1};
  } else if (ending->activation == &PRELU) {
    ENSURE(op_input(op, SLOPES_INPUT), "the activation prelu needs preluActivationWeights");
    ending->slopes = *op_input(op, SLOPES_INPUT);
    TRY(align_operand("preluActivationWeights", out, channel_axis, &ending->slopes));
  }
  ending->is_separate = op_output(op, 0)->dtype == I32 || !is_per_channel(&ending->bias, out, channel_axis) ||
                        !is_per_channel(&ending->slopes, out, channel_axis);
  return OK;
}

// Points *values at a bias for each channel that can be read up to a multiple of 8 channels.
static Status pad_bias(Op* op, const Tensor* bias, int32_t channels, const float** values) {
  *values = bias->data;
  if (bias->size == channels && channels % 8 == 0) return OK;
  float* padded = NULL;
  SCRATCH(op->scratch, padded, channels + 8.0);
  FILL_ZEROS(padded + channels, 8);
  if (bias->size == channels) {
    copy_bytes(padded, bias->data, channels * sizeof(float));
  } else {
    fill_elements(padded, bias->data, 4, channels);
  }
  *values = padded;
  return OK;
}

// Makes the activation a step, ahead of those that a program has fused in.
static Status add_activation_step(Op* op, BiasActivation* ending) {
  Steps* steps = &ending->steps;
  const Tensor result = {
      .dtype = F32, .size = steps->size, .shape = SHAPE(steps->size / steps->channels, steps->channels)};
  Tensor slopes = ending->slopes;
  Elementwise loop;
  map_loop(ending->activation, (const Tensor*[]){&result, &slopes}, slopes.dtype == ABSENT ? 1 : 2, &loop);
  Step* list = NULL;
  SCRATCH(op->scratch, list, steps->count + 1);
  const StepOperand in_host = {.place = PLACE_HOST, .width = sizeof(float)};
  list[0] = (Step){.loop = loop.how.loop, .input_count = loop.input_count, .operands = {in_host, in_host, in_host}};
  if (slopes.dtype != ABSENT) {
    slopes.shape = SHAPE(slopes.size);
    step_place_input(&list[0].operands[1], &slopes, &result, true);
    list[0].operands[1].data = slopes.data;
    TRY(steps_tile(&(Steps){.steps = list, .count = 1, .size = steps->size}, op->scratch));
  }
  for (int32_t i = 0; i < steps->count; i++) list[i + 1] = steps->steps[i];
  steps->steps = list;
  steps->count++;
  steps->cycles += loop.how.cycles;
  return OK;
}

Status bias_activation_epilogue(Op* op, BiasActivation* ending, const float* out, Epilogue* epilogue) {
  *epilogue = NO_EPILOGUE;
  if (ending->is_separate) return OK;
  const int32_t channels = op_output(op, 0)->shape.dims[ending->channel_axis];
  if (ending->bias.dtype != ABSENT) TRY(pad_bias(op, &ending->bias, channels, &epilogue->bias));

  Steps* steps = &ending->steps;
  *steps = op->steps ? *op->steps : (Steps){.size = op_output(op, 0)->size};
  steps->host = out;
  steps->channels = channels;
  steps->host_stride = op->out_stride ? op->out_stride : channels;
  if (ending->activation && ending->activation->clamp) {
    epilogue->low = ending->activation->clamp->low;
    epilogue->high = ending->activation->clamp->high;
  } else if (ending->activation) {
    TRY(add_activation_step(op, ending));
  }
  if (steps->count > 0) epilogue->steps = steps;
  return OK;
}

void bias_activation_finish(const Op* op, const BiasActivation* ending) {
  if (!ending->is_separate) return;
  const Tensor* out = op_output(op, 0);
  if (ending->bias.dtype != ABSENT) map_tensors(&ADD, out, (const Tensor*[]){out, &ending->bias}, 2);
  if (!ending->activation) return;
  map_tensors(ending->activation, out, (const Tensor*[]){out, &ending->slopes}, ending->slopes.dtype == ABSENT ? 1 : 2);
}
