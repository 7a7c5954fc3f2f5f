// Dense 2-D convolutions with few channels on both sides, such as the filters of image processing.
#pragma once

#include "kernels/conv/convolution.h"

// False when a product is faster.
bool suits_planar(const Convolution* conv);

Status convolve_planar(Scratch* scratch, const Convolution* conv);
