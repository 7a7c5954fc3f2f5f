// Winograd's minimal filtering, for 2-D convolutions.
#pragma once

#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"

// Leaves *done false when the direct algorithm is cheaper, or when the filter looks hand-made.
// A row of tiles with a result that is not finite is computed again by the direct algorithm.
Status convolve_winograd(Scratch* scratch, const Convolution* conv, bool* done);

// Leaves *done false when the direct algorithm is cheaper, when dy looks hand-made, or when a result is not finite.
Status winograd_filter_gradient(Scratch* scratch, const Gradient* gradient, bool* done);
