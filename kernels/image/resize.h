// The geometry that the resize kernels and their gradients share.
#pragma once

#include "kernels/image/resample.h"

// The row of a resize kernel or of its gradient.
typedef enum { NEAREST_METHOD, BILINEAR_METHOD, BICUBIC_METHOD } ResizeMethod;

static inline ResizeMethod resize_method(const Op* op) { return *(const ResizeMethod*)op->kernel->row; }

// Declares the result of a resize to the attribute `size`.
Status prepare_resize(Op* op);

// How a resize from the shape `in` to the shape `out` samples, by the attributes alignCorners and halfPixelCenters.
Resampling resize_sampling(const Op* op, const Shape* in, const Shape* out, bool bilinear);

// Checks that input 0 has pixels to take, if a result of the shape `out` needs any.
Status expect_images(const Op* op, const Shape* out);
