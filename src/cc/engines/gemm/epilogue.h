// A fused bias and activation, applied to results while they are in registers or in L1.
#pragma once

#include "base/base.h"

// In the order of tfjs's names, which bias_activation.c lists.
typedef enum { LINEAR, RELU, RELU6, ELU, LEAKY_RELU, PRELU, SIGMOID } Activation;

// The arrays hold one value for each channel, and can be read up to a multiple of 8 channels.
typedef struct {
  const float* bias;    // or NULL
  const float* slopes;  // for LEAKY_RELU and PRELU
  Activation activation;
  // Microkernels clamp to these, which is all there is to LINEAR, RELU and RELU6.
  float low;
  float high;
  const struct Steps* steps;  // elementwise ops that a program has fused in, which come last; or NULL
} Epilogue;

extern const Epilogue NO_EPILOGUE;

static inline bool epilogue_is_clamp(const Epilogue* epilogue) {
  return epilogue->activation <= RELU6 && !epilogue->steps;
}

// Unless the epilogue is a clamp, this applies the rest of it to `rows` runs of `count` channels, the first of which is
// `channel`. The values must lie at their place in the result, since steps find their other operands by that. A call
// costs some 50 cycles a step, so give it about a thousand values or more while they are in L1, as whole rows if it
// can be done.
void epilogue_activate(const Epilogue* epilogue, float* values, int32_t rows, int32_t row_stride, int32_t channel,
                       int32_t count);

// Applies all of the epilogue to one run, which likewise lies at its place.
void epilogue_apply(const Epilogue* epilogue, float* values, int32_t channel, int32_t count);
