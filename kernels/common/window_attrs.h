// Reads the window of a convolution or pool from tfjs's attributes.
#pragma once

#include "engines/window.h"  // IWYU pragma: export
#include "runtime/op.h"

// Reads a positive number for each spatial axis. The rest of a longer list is ignored, as on other backends.
Status window_attr(const Op* op, const char* name, int32_t spatial_rank, int32_t* values);

// Reads the attributes `strides` and `pad`, and `dilations`, `dimRoundingMode` and `dataFormat` where the kernel
// has them. `taps` holds the filter's `spatial_rank` lengths.
Status window_from_attrs(const Op* op, const Shape* input, int32_t spatial_rank, const int32_t* taps, Window* window);

// tfjs-core does not hand a 2-D op's dimRoundingMode on to its gradients, so only the shape of `dy` shows that a length
// was rounded up. This follows it.
void window_follow_rounding(const Op* op, const Shape* dy, Window* window);
