// What follows the sums of a product or convolution: a bias and a clamp, which microkernels apply in their registers,
// and then steps, which take the results while they are in L1.
#pragma once

#include "engines/broadcast/steps.h"  // IWYU pragma: export

typedef struct {
  const float* bias;  // NULL, or a value for each channel; it can be read up to a multiple of 8 channels
  float low;
  float high;
  const Steps* steps;  // any other activation, and the elementwise ops that a program has fused in; or NULL
} Epilogue;

extern const Epilogue NO_EPILOGUE;
