// Dense 2-D convolutions with few channels on both sides, such as the filters of image processing.
#pragma once

#include "kernels/conv/convolution.h"

// Leaves *done false when the shape suits a product better.
Status convolve_planar(Scratch* scratch, const Convolution* conv, bool* done);
