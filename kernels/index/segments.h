// What the kernels for unsorted segments share.
#pragma once

#include "runtime/op.h"

// Their `prepare`. The inputs are segmentIds and x, and the attribute is numSegments.
Status prepare_segments(Op* op);
