// Copies between a whole tensor and the parts that lie side by side along one of its axes.
#pragma once

#include "op.h"

typedef enum { JOIN, SPLIT } Direction;

// The whole is not empty. The parts have its dtype, and its lengths on the axes before `axis`.
Status copy_parts(Op* op, Direction direction, const Tensor* whole, int32_t axis, const Tensor* parts, int32_t count);
