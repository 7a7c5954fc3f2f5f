// The strided copy engine: describe both sides as views, then copy one to the other. It knows widths, not dtypes.
#pragma once

#include "engines/copy/copy_plane.h"  // IWYU pragma: export
#include "engines/nest.h"

// The bytes of one work item: enough to hide its set-up, and few enough that both its sides stay in L1.
#define TILE_BYTES 16384
// What a copy roughly achieves, for parallel_for.
#define BYTES_PER_CYCLE 8

typedef struct {
  char* data;
  int32_t width;  // of an element, in bytes
  int32_t rank;
  int32_t dims[MAX_AXES];
  int32_t strides[MAX_AXES];  // in elements; zero repeats and negative reverses
} View;

// A row-major view of memory.
View view_dense(const void* data, int32_t width, int32_t rank, const int32_t* dims);

static inline View view_of(const Tensor* tensor) {
  return view_dense(tensor->data, dtype_width(tensor->dtype), tensor->shape.rank, tensor->shape.dims);
}

static inline View view_flat(const Tensor* tensor) {
  return view_dense(tensor->data, dtype_width(tensor->dtype), 1, &tensor->size);
}

// Adds an innermost axis.
static inline void view_append(View* view, int32_t length, int32_t stride) {
  view->dims[view->rank] = length;
  view->strides[view->rank++] = stride;
}

// Keeps `length` elements of an axis, from `begin` on and `step` apart.
void view_slice(View* view, int32_t axis, int32_t begin, int32_t length, int32_t step);

// Axis i of the result is axis order[i] of `view`.
View view_permuted(const View* view, const int32_t* order);

// Copies between two views with the same dims, on the thread pool. They must not overlap.
void copy_view(const View* to, const View* from);

// Copies into row-major memory.
void copy_view_out(void* to, const View* from);

// Sets every element of a view to `*element`.
void fill_view(const View* to, const void* element);

// Zero is the same bytes in every dtype. These run on the thread pool too.
void zero_view(const View* to);
void zero_tensor(const Tensor* tensor);
