// The arithmetic that other kernels are made of.
#pragma once

#include "kernels/common/map.h"

extern const MapKernel ADD, MULTIPLY;
