// Copies between a whole tensor and the parts that lie side by side along one of its axes.
#pragma once

#include "base/scratch.h"
#include "base/tensor.h"

typedef enum { JOIN, SPLIT } Direction;

// The whole is not empty. The parts have its dtype, and its lengths on the axes before `axis`.
Status copy_parts(Scratch* scratch, Direction direction, const Tensor* whole, int32_t axis, const Tensor* parts,
                  int32_t count);
