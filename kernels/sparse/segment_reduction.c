// SparseSegmentSum and SparseSegmentMean: row s of the result reduces the rows data[indices[i]] with segmentIds[i] = s.
#include "kernels/common/indices.h"
#include "kernels/sparse/sorted.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

// Rows are summed in blocks of this many, so that a long sum stays accurate.
#define BLOCK_ROWS 256

typedef struct {
  const int32_t* indices;
  int32_t count;
  int32_t row_length;
  int32_t divisor;
} Segment;

// Reduces `vectors` * 4 columns, and stores the first `columns` of them.
ALWAYS_INLINE void reduce_floats(float* out, const float* x, const Segment* segment, int vectors, int32_t columns) {
  v128_t totals[4] = {splat(0), splat(0), splat(0), splat(0)};
  for (int32_t i = 0; i < segment->count;) {
    v128_t sums[4] = {splat(0), splat(0), splat(0), splat(0)};
    NO_UNROLL for (const int32_t end = min_i32(segment->count, i + BLOCK_ROWS); i < end; i++) {
      const float* row = x + segment->indices[i] * segment->row_length;
      UNROLL for (int k = 0; k < vectors; k++) sums[k] = wasm_f32x4_add(sums[k], wasm_v128_load(row + 4 * k));
    }
    UNROLL for (int k = 0; k < vectors; k++) totals[k] = wasm_f32x4_add(totals[k], sums[k]);
  }
  UNROLL for (int k = 0; k < vectors; k++) {
    if (segment->divisor > 1) totals[k] = wasm_f32x4_div(totals[k], splat((float)segment->divisor));
    store_lanes(out + 4 * k, totals[k], vectors == 1 ? columns : 4);
  }
}

NOINLINE static void reduce_f32(float* out, const float* x, const Segment* segment) {
  int32_t columns = segment->row_length;
  for (; columns >= 16; columns -= 16, out += 16, x += 16) reduce_floats(out, x, segment, 4, 16);
  for (; columns > 0; columns -= 4, out += 4, x += 4) reduce_floats(out, x, segment, 1, columns);
}

// Sums in 64 bits, so that a mean is exact before it is truncated. A sum wraps.
NOINLINE static void reduce_i32(int32_t* out, const int32_t* x, const Segment* segment) {
  for (int32_t columns = segment->row_length; columns > 0; columns -= 4, out += 4, x += 4) {
    v128_t low = wasm_i64x2_splat(0);
    v128_t high = low;
    NO_UNROLL for (int32_t i = 0; i < segment->count; i++) {
      const int32_t* row = x + segment->indices[i] * segment->row_length;
      low = wasm_i64x2_add(low, wasm_i64x2_load32x2(row));
      high = wasm_i64x2_add(high, wasm_i64x2_load32x2(row + 2));
    }
    if (segment->divisor > 1) {
      low = (v128_t)((__i64x2)low / segment->divisor);
      high = (v128_t)((__i64x2)high / segment->divisor);
    }
    store_lanes(out, wasm_i32x4_shuffle(low, high, 0, 2, 4, 6), columns);
  }
}

typedef struct {
  bool is_mean;
} Row;

static void reduce_segments(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const Tensor* data = op_input(op, 0);
  const int32_t* indices = op_input(op, 1)->data;
  const Tensor* ids = op_input(op, 2);
  const Tensor* out = op_output(op, 0);
  const bool is_mean = ((const Row*)op->kernel->row)->is_mean;
  const int32_t row_length = out->size / out->shape.dims[0];
  for (int32_t id = begin, next = count_below(ids, begin); id < end; id++) {
    const int32_t first = next;
    while (next < ids->size && ((const int32_t*)ids->data)[next] == id) next++;
    const Segment segment = {indices + first, next - first, row_length, is_mean ? next - first : 1};
    if (data->dtype == F32) {
      reduce_f32((float*)out->data + id * row_length, data->data, &segment);
    } else {
      reduce_i32((int32_t*)out->data + id * row_length, data->data, &segment);
    }
  }
}

// Finds the first fault in ids that are not sorted within [0, segments). tfjs-core's specs pin the texts and their
// order.
static Status refuse_ids(const Tensor* ids, int32_t segments) {
  const int32_t* id = ids->data;
  for (int32_t i = 0; i + 1 < ids->size && id[i] <= id[i + 1]; i++) {
    ENSURE_VERBATIM(id[i] == id[i + 1] || (id[i] >= 0 && id[i] < segments),
                    "Segment id %d out of range [0, %d), possibly because segmentIds input is not sorted.", id[i],
                    segments);
  }
  return fail_verbatim("segment ids are not increasing");
}

static Status prepare(Op* op) {
  const Tensor* data = op_input(op, 0);
  const Tensor* indices = op_input(op, 1);
  const Tensor* ids = op_input(op, 2);
  ENSURE(data->shape.rank >= 1, "data should be at least 1 dimensional, but is a scalar");
  TRY(op_expect_rank(op, 1, 1));
  TRY(op_expect_rank(op, 2, 1));
  ENSURE(indices->size == ids->size, "there are %d indices, but %d segmentIds", indices->size, ids->size);
  const int32_t last = ids->size > 0 ? ((const int32_t*)ids->data)[ids->size - 1] : -1;
  ENSURE_VERBATIM(last >= 0 || ids->size == 0, "segment ids must be >= 0");
  Shape shape = {0};
  TRY(shape_append(&shape, last + 1LL));
  if (!is_sorted_within(ids->data, ids->size, last)) return refuse_ids(ids, last + 1);
  const int32_t outside = find_outside(indices->data, indices->size, data->shape.dims[0]);
  ENSURE(outside < 0, "indices[%d] == %d out of range [0, %d)", outside, ((const int32_t*)indices->data)[outside],
         data->shape.dims[0]);
  TRY(shape_extend(&shape, &data->shape, 1, data->shape.rank));
  return op_declare_output(op, data->dtype, shape);
}

static Status run(Op* op) {
  const Tensor* out = op_output(op, 0);
  const float segments = (float)out->shape.dims[0];
  const float rows_each = 1 + (float)op_input(op, 1)->size / segments;
  parallel_for(out->shape.dims[0], rows_each * (4 + 0.3F * (float)out->size / segments), reduce_segments, op);
  return OK;
}

#define SEGMENT_REDUCTION(Name, ...)                                                                               \
  KERNEL(Name, .inputs = {{"data", F32 | I32}, {"indices", I32}, {"segmentIds", I32}}, .is_sized_by_values = true, \
         .prepare = prepare, .run = run, .row = &(const Row){__VA_ARGS__})

SEGMENT_REDUCTION(SparseSegmentMean, .is_mean = true)
SEGMENT_REDUCTION(SparseSegmentSum, .is_mean = false)
