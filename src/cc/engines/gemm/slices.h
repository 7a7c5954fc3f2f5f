// Products that are too deep for one pass.
#pragma once

#include "engines/gemm/gemm.h"

// A deeper product is summed in slices, which keeps its rows in the cache and its sums accurate.
#define MAX_DEPTH 8192

Status multiply_in_slices(Scratch* scratch, const Gemm* whole);
