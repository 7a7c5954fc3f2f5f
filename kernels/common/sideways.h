// Loops over images fill their vectors along a row, so a tall image of a few columns is better laid on its side.
#pragma once

#include "runtime/op.h"

// Whether that pays for an op between two NHWC shapes.
bool are_narrow(const Shape* a, const Shape* b);

// Calls `run` on an op whose images (of rank 4) and filter (of rank 3) have height and width swapped, and turns its one
// result upright. The caller swaps the two in its plan. Images of one column need no copy.
Status run_sideways(const Op* op, Status run(Op*));
