// Conversion between the numeric dtypes.
#pragma once

#include "base/tensor.h"

// Converts `count` elements, on the thread pool. To int32 truncates and saturates, and NaN gives 0. To bool tests for
// non-zero. From complex64 takes the real part. The two dtypes differ.
void convert(void* to, DType to_dtype, const void* from, DType from_dtype, int32_t count);

// The same on the calling thread, for a task.
void convert_in_task(void* to, DType to_dtype, const void* from, DType from_dtype, int32_t count);
