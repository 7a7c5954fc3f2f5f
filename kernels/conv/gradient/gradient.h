// The gradients of a convolution. All data has its channels last, and none of it is empty.
#pragma once

#include "kernels/conv/convolution.h"

typedef struct {
  Window window;  // of the forward convolution
  int32_t out_channels;
  uint32_t options;
  const float* dy;
  // The filter, for the gradient of the input: the start of an input's data or of scratch. Else the input.
  const float* operand;
  float* result;
} Gradient;

// 2-D or 3-D.
Status input_gradient(Scratch* scratch, const Gradient* gradient);
Status filter_gradient(Scratch* scratch, const Gradient* gradient);

// 2-D.
Status depthwise_input_gradient(Scratch* scratch, const Gradient* gradient);
Status depthwise_filter_gradient(Scratch* scratch, const Gradient* gradient);

// Gives the convolution of dy with the reversed filter, which is the gradient of the input.
// False when there is none: for a stride above 1, or padding that is wider than the filter.
bool reverse_convolution(const Gradient* gradient, int32_t result_channels, Convolution* reversed);
