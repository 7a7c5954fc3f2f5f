#include "kernels/common/bias_activation.h"

#include <math.h>

#include "engines/broadcast/broadcast.h"
#include "engines/copy/copy_plane.h"
#include "runtime/attr.h"
#include "simd/simd.h"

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

Status read_activation(const Op* op, Activation* activation) {
  int32_t position = LINEAR;
  TRY(attr_choice_or(op, "activation", "linear relu relu6 elu leakyrelu prelu sigmoid", &position));
  *activation = position;
  return OK;
}

Status bias_activation_prepare(Op* op, int32_t channel_axis, BiasActivation* ending) {
  const Shape* out = &op_output(op, 0)->shape;
  Activation activation = LINEAR;
  TRY(read_activation(op, &activation));
  ending->activation = activation;
  ending->channel_axis = channel_axis;
  ending->bias.dtype = ending->slopes.dtype = ABSENT;
  ending->alpha = 0.2F;
  if (op->input_count > BIAS_INPUT && op_input(op, BIAS_INPUT)) {
    ending->bias = *op_input(op, BIAS_INPUT);
    TRY(align_operand("the bias", out, channel_axis, &ending->bias));
  }
  if (activation == PRELU) {
    ENSURE(op_input(op, SLOPES_INPUT), "the activation prelu needs preluActivationWeights");
    ending->slopes = *op_input(op, SLOPES_INPUT);
    TRY(align_operand("preluActivationWeights", out, channel_axis, &ending->slopes));
  } else if (activation == LEAKY_RELU) {
    TRY(attr_float_or(op, "leakyreluAlpha", &ending->alpha));
    ending->slopes = (Tensor){.data = &ending->alpha, .dtype = F32, .size = 1};
  }
  ending->second_pass =
      !is_per_channel(&ending->bias, out, channel_axis) || !is_per_channel(&ending->slopes, out, channel_axis);
  if (op_output(op, 0)->dtype == I32) ending->second_pass = ending->bias.dtype != ABSENT || activation != LINEAR;
  return OK;
}

static Epilogue bare_activation(Activation activation) {
  return (Epilogue){
      .activation = activation,
      .low = activation == RELU || activation == RELU6 ? 0 : -INFINITY,
      .high = activation == RELU6 ? 6 : INFINITY,
  };
}

static Status channel_values(Op* op, const Tensor* operand, int32_t channels, const float** values) {
  if (operand->dtype == ABSENT) return OK;
  *values = operand->data;
  if (operand->size == channels && channels % 8 == 0) return OK;
  float* padded = NULL;
  SCRATCH(op->scratch, padded, channels + 8.0);
  FILL_ZEROS(padded + channels, 8);
  if (operand->size == channels) {
    copy_bytes(padded, operand->data, channels * sizeof(float));
  } else {
    fill_elements(padded, operand->data, 4, channels);
  }
  *values = padded;
  return OK;
}

Status bias_activation_epilogue(Op* op, const BiasActivation* ending, Epilogue* epilogue) {
  *epilogue = bare_activation(ending->second_pass ? LINEAR : ending->activation);
  if (ending->second_pass) return OK;
  epilogue->steps = op->steps;
  const int32_t channels = op_output(op, 0)->shape.dims[ending->channel_axis];
  TRY(channel_values(op, &ending->bias, channels, &epilogue->bias));
  return channel_values(op, &ending->slopes, channels, &epilogue->slopes);
}

// The broadcast engine lines the bias and the slopes up with the result, as if each element were a channel.
FLAT_LOOP(finish_run) {
  Epilogue epilogue = *(const Epilogue*)params;
  epilogue.bias = inputs[0];
  epilogue.slopes = inputs[1];
  epilogue_apply(&epilogue, out, 0, count);
}

FLAT_LOOP(finish_integers) {
  const Epilogue* epilogue = params;
  const v128_t low = wasm_i32x4_trunc_sat_f32x4(splat(epilogue->low));
  const v128_t high = wasm_i32x4_trunc_sat_f32x4(splat(epilogue->high));
  for (int32_t i = 0; i < count; i += 4) {
    const v128_t sum = wasm_i32x4_add(wasm_v128_load((int32_t*)out + i), wasm_v128_load((const int32_t*)inputs[0] + i));
    store_lanes((int32_t*)out + i, wasm_i32x4_min(wasm_i32x4_max(sum, low), high), count - i);
  }
}

void bias_activation_finish(const Op* op, const BiasActivation* ending) {
  if (!ending->second_pass) return;
  static const float ZEROS[4];
  const Tensor zero = {.data = (void*)ZEROS, .dtype = F32, .size = 1};
  const Tensor* inputs[] = {ending->bias.dtype ? &ending->bias : &zero, ending->slopes.dtype ? &ending->slopes : &zero};
  const Epilogue epilogue = bare_activation(ending->activation);
  FlatLoop* loop = op_output(op, 0)->dtype == I32 ? finish_integers : finish_run;
  broadcast_run(&(Broadcast){.loop = loop, .params = &epilogue, .cycles = 2}, op_output(op, 0), inputs, 2);
}
