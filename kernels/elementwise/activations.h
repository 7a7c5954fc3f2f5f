// The activations that fused kernels apply.
#pragma once

#include "kernels/common/map.h"

extern const MapKernel ELU, PRELU, RELU, RELU6, SIGMOID;
