// The complex arithmetic that other kernels use.
#pragma once

#include "kernels/common/map.h"

// From complex64 to float32.
extern const MapKernel MODULUS;
