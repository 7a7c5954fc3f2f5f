// The softmax of rows, for Softmax and Multinomial.
#pragma once

#include "base/base.h"

// Runs on the thread pool. `length` is not 0.
void softmax(float* out, const float* logits, int32_t rows, int32_t length);
