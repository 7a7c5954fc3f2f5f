// The two ways to run a depthwise convolution, between which convolve_depthwise chooses.
#pragma once

#include "kernels/conv/convolution.h"

// The results that the steps take at once, while they are in L1.
#define STEP_VALUES 1536

// Reads the input where it lies. The multiplier is 1 or a multiple of GROUP_CHANNELS.
Status depthwise_in_place(Scratch* scratch, const Convolution* conv);

// Copies the input region by region into a shape that depthwise_in_place serves well.
Status depthwise_in_regions(Scratch* scratch, const Convolution* conv);
