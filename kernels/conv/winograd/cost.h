// The cost model that chooses between the direct algorithm and each size of Winograd tile.
#pragma once

#include "kernels/conv/convolution.h"
#include "kernels/conv/winograd/tiling.h"

// Estimated cycles, for a core that does two multiply-adds of four lanes in each.
double product_cycles(double rows, double depth, int32_t columns);
double transform_cycles(int32_t points, int32_t channels);

// Returns false for the direct algorithm. The choice rests on shapes alone, so that a result is the same on every call.
bool choose_tiling(const Convolution* conv, Tiling* best);

// The same for the gradient of the filter.
bool choose_gradient_tiling(const Window* window, int32_t out_channels, Tiling* best);
