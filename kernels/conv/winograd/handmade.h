// Tells values that someone chose from values that were trained or measured. With the former, people expect exact sums
// and exact zeros, which Winograd's algorithm does not give.
#pragma once

#include "base/base.h"

// Whether the values, but for a few different magnitudes, are all whole multiples of 2^-12. Other data mostly
// gives itself away within its first few dozen values.
bool looks_handmade(const float* values, int32_t count);
