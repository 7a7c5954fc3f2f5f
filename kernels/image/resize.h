// The geometry that the resize kernels and their gradients share.
#pragma once

#include "kernels/image/resample.h"

typedef struct {
  bool bilinear;
} ResizeRow;

// How a resize from the shape `in` to the shape `out` samples, by the attributes alignCorners and halfPixelCenters.
Resampling resize_sampling(const Op* op, const Shape* in, const Shape* out, bool bilinear);

// Checks that input 0 has pixels to take, if a result of the shape `out` needs any.
Status expect_images(const Op* op, const Shape* out);
