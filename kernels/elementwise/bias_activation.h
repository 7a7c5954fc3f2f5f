// The bias and activation of the fused kernels, from their inputs and attributes.
//
// A bias and slopes that vary along the channels only go into an Epilogue. With any other shape that broadcasts, and
// for an int32 result, both follow the kernel as ordinary elementwise loops.
#pragma once

#include "engines/gemm/epilogue.h"
#include "kernels/common/map.h"
#include "runtime/op.h"

// The third and fourth inputs of a fused kernel, and its last attributes.
#define FUSED_INPUTS(bias_dtypes) \
  {"bias", (bias_dtypes) | OPTIONAL}, { "preluActivationWeights", AS_F32 | OPTIONAL }
#define FUSED_ATTRS "activation", "leakyreluAlpha"

typedef struct {
  const MapKernel* activation;  // or NULL
  float alpha;
  // Shaped to broadcast to the output. The dtype is ABSENT when there is none.
  Tensor bias;
  Tensor slopes;
  int32_t channel_axis;
  bool is_separate;  // it has no Epilogue
  Steps steps;
} BiasActivation;

Status read_activation(const Op* op, const MapKernel** activation);

// For `prepare`, once output 0 is declared. A kernel with two inputs gets a BiasActivation that does nothing.
Status bias_activation_prepare(Op* op, int32_t channel_axis, BiasActivation* ending);

// The part to apply while the result is computed, with its channels last, at `out`.
Status bias_activation_epilogue(Op* op, BiasActivation* ending, const float* out, Epilogue* epilogue);

// The part to apply afterwards, if any.
void bias_activation_finish(const Op* op, const BiasActivation* ending);
