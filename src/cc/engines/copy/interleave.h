// Turns separate streams of elements into the columns of a matrix, and back. For the calling thread or a task.
#pragma once

#include "base/base.h"

// The rows of the matrix are `stride` bytes apart. There are 2, 3 or 4 streams; with 2 or 3, the rows are adjacent.
void interleave_words(char* matrix, int32_t stride, char* const* streams, int32_t stream_count, int32_t rows);
void deinterleave_words(char* matrix, int32_t stride, char* const* streams, int32_t stream_count, int32_t rows);

// The same for 2, 3 or 4 streams of bytes. The rows are adjacent, and there are at least 16.
void interleave_bytes(char* matrix, char* const* streams, int32_t stream_count, int32_t rows);
void deinterleave_bytes(char* matrix, char* const* streams, int32_t stream_count, int32_t rows);
