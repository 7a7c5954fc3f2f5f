#include "kernels/common/indices.h"

IndexRange index_range(const int32_t* indices, int32_t count) {
  IndexRange range = {INT32_MAX, INT32_MIN};
#pragma clang loop vectorize_width(4) interleave_count(2)
  for (int32_t i = 0; i < count; i++) {
    range.lowest = min_i32(range.lowest, indices[i]);
    range.highest = max_i32(range.highest, indices[i]);
  }
  return range;
}

int32_t find_outside(const int32_t* indices, int32_t count, int32_t bound) {
  const IndexRange range = index_range(indices, count);
  if (range.lowest >= 0 && range.highest < bound) return -1;
  int32_t position = 0;
  while (indices[position] >= 0 && indices[position] < bound) position++;
  return position;
}

static Status refuse_tuple(const int32_t* tuple, int32_t depth, const Shape* shape) {
  Shape index = {.rank = depth};
  for (int32_t axis = 0; axis < depth; axis++) index.dims[axis] = tuple[axis];
  return fail("the index %s is outside the shape %s", shape_text(&index), shape_text(shape));
}

bool is_sorted_within(const int32_t* indices, int32_t count, int32_t most) {
  if (count == 0) return true;
  int32_t descents = 0;
  for (int32_t i = 1; i < count; i++) descents += indices[i] < indices[i - 1];
  return descents == 0 && indices[0] >= 0 && indices[count - 1] <= most;
}

Status flatten_indices(Scratch* scratch, const int32_t* tuples, int32_t count, int32_t depth, const Shape* shape,
                       const int32_t** slices) {
  if (depth == 1) {
    const int32_t outside = find_outside(tuples, count, shape->dims[0]);
    *slices = tuples;
    return outside < 0 ? OK : refuse_tuple(tuples + outside, 1, shape);
  }
  int32_t* flat = NULL;
  SCRATCH(scratch, flat, count);
  for (int32_t i = 0; i < count; i++, tuples += depth) {
    uint32_t slice = 0;  // unsigned: in an empty tensor it may wrap, and is never used
    for (int32_t axis = 0; axis < depth; axis++) {
      if ((uint32_t)tuples[axis] >= (uint32_t)shape->dims[axis]) return refuse_tuple(tuples, depth, shape);
      slice = slice * shape->dims[axis] + tuples[axis];
    }
    flat[i] = (int32_t)slice;
  }
  *slices = flat;
  return OK;
}
