// What `prepare` leaves of a forward convolution, for its `run` and its rules.
#pragma once

#include "kernels/conv/convolution.h"
#include "kernels/elementwise/bias_activation.h"

typedef struct {
  Convolution conv;
  ConvMethod method;  // unless the result is empty
  BiasActivation ending;
} ConvPlan;
