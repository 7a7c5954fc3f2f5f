// The inner loops of the copy engine. They run on the calling thread, so tasks may use them.
#pragma once

#include "base/base.h"

// Two nested loops over runs of `run_bytes` contiguous bytes. Strides are in bytes, and may be zero or negative.
typedef struct {
  int32_t rows;
  int32_t columns;
  size_t run_bytes;
  int32_t to_row_stride;
  int32_t to_column_stride;
  int32_t from_row_stride;
  int32_t from_column_stride;
} Plane;

void copy_plane(void* to, const void* from, const Plane* plane);

// memcpy, without the fixed cost that memory.copy has for short runs.
void copy_bytes(void* to, const void* from, size_t bytes);

// Writes `count` copies of an element of 1, 4 or 8 bytes.
void fill_elements(void* to, const void* element, int32_t width, int32_t count);

// Sets `count` elements of the pointer's type to zero.
#define FILL_ZEROS(pointer, count) zero_bytes(pointer, (size_t)(count) * sizeof *(pointer))
void zero_bytes(void* to, size_t bytes);
