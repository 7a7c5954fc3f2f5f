// Winograd's minimal filtering, for 2-D convolutions of stride 1.
#pragma once

#include "kernels/conv/convolution.h"

// Leaves *done false when the direct algorithm is cheaper, or when it is needed because a value is not finite.
Status convolve_winograd(Scratch* scratch, const Convolution* conv, bool* done);
