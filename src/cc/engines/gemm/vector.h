// A vector times a matrix. Each weight is read once, so the matrix is read in place and not packed.
#pragma once

#include "engines/gemm/gemm.h"

// For a product of one row whose `b` is not transposed.
void gemm_vector(const Gemm* product);
