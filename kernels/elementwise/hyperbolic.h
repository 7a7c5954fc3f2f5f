// The hyperbolic function that other kernels use.
#pragma once

#include "kernels/common/map.h"  // IWYU pragma: export

extern const MapKernel TANH;
