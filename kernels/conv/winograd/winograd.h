// Winograd's minimal filtering, for 2-D convolutions.
#pragma once

#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"

// A row of tiles with a result that is not finite is computed again from its patches.
Status convolve_winograd(Scratch* scratch, const Convolution* conv, const ConvMethod* method);

// It also fails, with no message, if a result is not finite. The direct algorithm must then take over.
Status winograd_filter_gradient(Scratch* scratch, const Gradient* gradient, const Tiling* chosen);
