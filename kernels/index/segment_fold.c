// UnsortedSegmentMax, Min and Prod: row s of the result folds the rows of x whose id is s. An id that names no segment
// drops its row, and a segment without rows holds the value that the fold starts from.
#include <float.h>

#include "engines/copy/copy.h"
#include "kernels/elementwise/arithmetic.h"
#include "kernels/index/segments.h"
#include "runtime/kernel.h"

typedef struct {
  const MapKernel* map;
  float first_f32;
  int32_t first_i32;
} Fold;

// Each band of segments reads all ids, so there are no more bands than threads.
static void fold_bands(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const Tensor* ids = op_input(op, 0);
  const Tensor* out = op_output(op, 0);
  const MapKernel* map = ((const Fold*)op->kernel->row)->map;
  FlatLoop* loop = out->dtype == F32 ? map->f32 : map->i32;
  const int64_t segments = out->shape.dims[0];
  const int32_t length = out->size / out->shape.dims[0];
  const int64_t first = segments * begin / parallel_threads();
  const int64_t stop = segments * end / parallel_threads();
  const int32_t* row = op_input(op, 1)->data;
  for (int32_t i = 0; i < ids->size; i++, row += length) {
    const int32_t id = ((const int32_t*)ids->data)[i];
    if (id < first || id >= stop) continue;
    int32_t* result = (int32_t*)out->data + id * length;
    loop(length, result, (const void*[]){result, row}, 0, NULL);
  }
}

static Status run(Op* op) {
  const Fold* fold = op->kernel->row;
  const Tensor* out = op_output(op, 0);
  fill_elements(out->data, out->dtype == F32 ? (const void*)&fold->first_f32 : &fold->first_i32, 4, out->size);
  const float cycles = 10.0F * (float)op_input(op, 0)->size + (float)op_input(op, 1)->size;
  parallel_for(parallel_threads(), 1 + cycles / (float)parallel_threads(), fold_bands, op);
  return OK;
}

#define SEGMENT_FOLD(Name, ...)                                                             \
  KERNEL(Name, .inputs = {{"segmentIds", I32}, {"x", F32 | I32}}, .attrs = {"numSegments"}, \
         .prepare = prepare_segments, .run = run, .row = &(const Fold){__VA_ARGS__})

SEGMENT_FOLD(UnsortedSegmentMax, &MAXIMUM, -FLT_MAX, INT32_MIN)
SEGMENT_FOLD(UnsortedSegmentMin, &MINIMUM, FLT_MAX, INT32_MAX)
SEGMENT_FOLD(UnsortedSegmentProd, &MULTIPLY, 1, 1)
