#include "indices.h"

#include "copy.h"
#include "copy_run.h"
#include "parallel.h"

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

Status flatten_indices(Op* op, const int32_t* tuples, int32_t count, int32_t depth, const Shape* shape,
                       const int32_t** slices) {
  if (depth == 1) {
    const int32_t outside = find_outside(tuples, count, shape->dims[0]);
    *slices = tuples;
    return outside < 0 ? OK : refuse_tuple(tuples + outside, 1, shape);
  }
  int32_t* flat = NULL;
  SCRATCH(op, flat, count);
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

ALWAYS_INLINE void gather_runs(const Gather* gather, int32_t begin, int32_t end, RunClass class) {
  const size_t bytes = class == RUN_1 ? 1 : class == RUN_4 ? 4 : gather->slice_bytes;
  const int32_t count = gather->count;
  const int32_t row = begin / count;
  const int32_t* indices = gather->indices + row / gather->outer * count;
  const size_t row_bytes = gather->length * bytes;
  const char* from = gather->from + row * row_bytes;
  char* to = gather->to + begin * bytes;
  for (int32_t i = begin % count, outer = row % gather->outer, left = end - begin; left > 0; i = 0, from += row_bytes) {
    const int32_t stop = i + min_i32(left, count - i);
    left -= stop - i;
    if (class == RUN_4) {
      for (; i < stop - 3; i += 4, to += 16) {
        v128_t words = wasm_v128_load32_zero(from + indices[i] * bytes);
        words = wasm_v128_load32_lane(from + indices[i + 1] * bytes, words, 1);
        words = wasm_v128_load32_lane(from + indices[i + 2] * bytes, words, 2);
        wasm_v128_store(to, wasm_v128_load32_lane(from + indices[i + 3] * bytes, words, 3));
      }
    }
    NO_UNROLL for (; i < stop; i++, to += bytes) copy_run(to, from + indices[i] * bytes, bytes, class);
    if (++outer < gather->outer) continue;
    outer = 0;
    indices += count;
  }
}

static void gather_task(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gather* gather = context;
  WITH_RUN_CLASS(gather->slice_bytes, gather_runs, gather, begin, end)
}

void gather_slices(const Gather* gather) {
  parallel_for(gather->batches * gather->outer * gather->count, 1 + (float)gather->slice_bytes / BYTES_PER_CYCLE,
               gather_task, gather);
}
