// The driver of a product of one pass.
#pragma once

#include "engines/gemm/gemm.h"

// For a depth above 0.
Status multiply_blocked(Scratch* scratch, Gemm product);

// A pass over the result, for the rare products that no microkernel finishes.
void apply_epilogue(const Gemm* product);
