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
} Epilogue;

extern const Epilogue NO_EPILOGUE;

static inline bool epilogue_is_clamp(const Epilogue* epilogue) { return epilogue->activation <= RELU6; }

// Applies an activation that is not a clamp to `rows` runs of `count` channels, the first of which is `channel`.
void epilogue_activate(const Epilogue* epilogue, float* values, int32_t rows, int32_t row_stride, int32_t channel,
                       int32_t count);

// Applies the bias and any activation to one run.
void epilogue_apply(const Epilogue* epilogue, float* values, int32_t channel, int32_t count);
