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

// The distances between the neighbours in a matrix, in floats.
typedef struct {
  int32_t row;
  int32_t column;
} Strides;

static inline Strides row_major(int32_t row_stride) { return (Strides){.row = row_stride, .column = 1}; }
static inline Strides column_major(int32_t column_stride) { return (Strides){.row = 1, .column = column_stride}; }

// Copies `rows` x `columns` floats. The stride of an axis of one element may overflow, since it is not used.
static inline void copy_matrix(float* to, Strides to_strides, const float* from, Strides from_strides, int32_t rows,
                               int32_t columns) {
  copy_plane(to, from,
             &(Plane){.rows = rows,
                      .columns = columns,
                      .run_bytes = sizeof(float),
                      .to_row_stride = (int32_t)(sizeof(float) * to_strides.row),
                      .to_column_stride = (int32_t)(sizeof(float) * to_strides.column),
                      .from_row_stride = (int32_t)(sizeof(float) * from_strides.row),
                      .from_column_stride = (int32_t)(sizeof(float) * from_strides.column)});
}

// Copies `count` runs of `run_bytes`, which lie so many bytes apart on each side.
static inline void copy_spaced(void* to, int32_t to_stride, const void* from, int32_t from_stride, int32_t count,
                               size_t run_bytes) {
  copy_plane(to, from,
             &(Plane){.rows = 1,
                      .columns = count,
                      .run_bytes = run_bytes,
                      .to_column_stride = to_stride,
                      .from_column_stride = from_stride});
}

// Writes each of `count` adjacent runs of `run_bytes` so many times in a row.
static inline void repeat_runs(void* to, const void* from, int32_t count, int32_t run_bytes, int32_t times) {
  copy_plane(to, from,
             &(Plane){.rows = count,
                      .columns = times,
                      .run_bytes = run_bytes,
                      .to_row_stride = times * run_bytes,
                      .to_column_stride = run_bytes,
                      .from_row_stride = run_bytes});
}

// memcpy, without the fixed cost that memory.copy has for short runs.
void copy_bytes(void* to, const void* from, size_t bytes);

// Writes `count` copies of an element of 1, 4 or 8 bytes.
void fill_elements(void* to, const void* element, int32_t width, int32_t count);

// Sets `count` elements of the pointer's type to zero.
#define FILL_ZEROS(pointer, count) zero_bytes(pointer, (size_t)(count) * sizeof *(pointer))
void zero_bytes(void* to, size_t bytes);
