// The bias and activation of the fused kernels, from their inputs and attributes.
//
// A bias or slopes that vary along the channels only go into an Epilogue. Those of any other shape that broadcasts
// take a second pass over the result, as does an int32 result, whose activation must be a clamp.
#pragma once

#include "engines/gemm/epilogue.h"
#include "runtime/op.h"

// The third and fourth inputs of a fused kernel, and its last attributes.
#define FUSED_INPUTS(bias_dtypes) \
  {"bias", (bias_dtypes) | OPTIONAL}, { "preluActivationWeights", AS_F32 | OPTIONAL }
#define FUSED_ATTRS "activation", "leakyreluAlpha"

typedef struct {
  Activation activation;
  float alpha;
  // Shaped to broadcast to the output. The dtype is ABSENT when there is none.
  Tensor bias;
  Tensor slopes;
  int32_t channel_axis;
  bool second_pass;
} BiasActivation;

Status read_activation(const Op* op, Activation* activation);

// For `prepare`, once output 0 is declared. A kernel with two inputs gets a BiasActivation that does nothing.
Status bias_activation_prepare(Op* op, int32_t channel_axis, BiasActivation* ending);

// The part to apply while the result is computed.
Status bias_activation_epilogue(Op* op, const BiasActivation* ending, Epilogue* epilogue);

// The part to apply afterwards, if any.
void bias_activation_finish(const Op* op, const BiasActivation* ending);
