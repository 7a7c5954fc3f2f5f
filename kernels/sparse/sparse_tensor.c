// SparseFillEmptyRows and SparseReshape, on a sparse tensor: a row of indices for each value, and a dense shape.
#include "engines/copy/copy_plane.h"
#include "runtime/kernel.h"

// One element, or the few of an index, for which a call would cost more than the copy.
static inline void copy_small(char* to, const char* from, int32_t bytes) {
  if (bytes == 1) *to = *from;
  NO_UNROLL for (int32_t i = 0; i + 4 <= bytes; i += 4) __builtin_memcpy(to + i, from + i, 4);
}

static Status prepare_fill(Op* op) {
  const Tensor* indices = op_input(op, 0);
  const Tensor* values = op_input(op, 1);
  const Tensor* dense_shape = op_input(op, 2);
  TRY(op_expect_rank(op, 0, 2));
  TRY(op_expect_rank(op, 1, 1));
  TRY(op_expect_rank(op, 2, 1));
  TRY(op_expect_rank(op, 3, 0));
  const int32_t count = values->size;
  const int32_t rank = dense_shape->size;
  ENSURE(rank > 0, "denseShape is empty");
  ENSURE(shape_equal(&indices->shape, &SHAPE(count, rank)),
         "indices must have shape [%d,%d] to match values and denseShape, but has %s", count, rank,
         shape_text(&indices->shape));
  ENSURE(op_input(op, 3)->dtype == values->dtype, "defaultValue must have the dtype of values, %s",
         dtype_name(values->dtype));
  const int32_t rows = *(const int32_t*)dense_shape->data;
  ENSURE(rows >= 0, "denseShape[0] must be at least 0, but is %d", rows);
  ENSURE(rows > 0 || count == 0, "denseShape[0] = 0, but indices.shape[0] = %d", count);

  int32_t* row_lengths = NULL;
  SCRATCH(op->scratch, row_lengths, rows);
  FILL_ZEROS(row_lengths, rows);
  int32_t empty_rows = rows;
  for (int32_t i = 0; i < count; i++) {
    const int32_t row = ((const int32_t*)indices->data)[i * rank];
    ENSURE_VERBATIM(row >= 0, "indices(%d, 0) is invalid: %d < 0", i, row);
    ENSURE_VERBATIM(row < rows, "indices(%d, 0) is invalid: %d >= %d", i, row, rows);
    empty_rows -= row_lengths[row]++ == 0;
  }
  *OP_PLAN(op, int32_t*) = row_lengths;
  TRY(op_declare_output(op, I32, SHAPE(count + empty_rows, rank)));
  TRY(op_declare_output(op, values->dtype, SHAPE(count + empty_rows)));
  TRY(op_declare_output(op, BOOL, SHAPE(rows)));
  return op_declare_output(op, I32, SHAPE(count));
}

// A stable counting sort by row, which leaves one place for each empty row.
static Status run_fill(Op* op) {
  const int32_t* indices = op_input(op, 0)->data;
  const Tensor* values = op_input(op, 1);
  const char* default_value = op_input(op, 3)->data;
  const int32_t rank = op_input(op, 2)->size;
  const int32_t width = dtype_width(values->dtype);
  int32_t* out_indices = op_output(op, 0)->data;
  char* out_values = op_output(op, 1)->data;
  uint8_t* is_empty = op_output(op, 2)->data;
  int32_t* places = op_output(op, 3)->data;
  int32_t* next_place = *OP_PLAN(op, int32_t*);

  for (int32_t row = 0, rows = op_output(op, 2)->size, place = 0; row < rows; row++) {
    const int32_t length = next_place[row];
    next_place[row] = place;
    is_empty[row] = length == 0;
    if (length == 0) {
      NO_UNROLL for (int32_t axis = 0; axis < rank; axis++) out_indices[place * rank + axis] = axis == 0 ? row : 0;
      copy_small(out_values + (size_t)place * width, default_value, width);
    }
    place += max_i32(length, 1);
  }
  for (int32_t i = 0; i < values->size; i++, indices += rank) {
    const int32_t place = places[i] = next_place[indices[0]]++;
    NO_UNROLL for (int32_t axis = 0; axis < rank; axis++) out_indices[place * rank + axis] = indices[axis];
    copy_small(out_values + (size_t)place * width, (const char*)values->data + (size_t)i * width, width);
  }
  return OK;
}

KERNEL(SparseFillEmptyRows,
       .inputs = {{"indices", I32}, {"values", ANY_DTYPE}, {"denseShape", I32}, {"defaultValue", ANY_DTYPE}},
       .is_sized_by_values = true, .prepare = prepare_fill, .run = run_fill)

// The product of the lengths. If `unknown` is given, one length may be -1, which is left out and reported there.
static Status dense_size(const Tensor* shape, int32_t* unknown, int64_t* size) {
  const int32_t* dims = shape->data;
  bool overflows = false;
  *size = 1;
  for (int32_t axis = 0; axis < shape->size; axis++) {
    if (unknown && dims[axis] == -1) {
      ENSURE(*unknown < 0, "only one output dimension may be -1, but %d and %d are", *unknown, axis);
      *unknown = axis;
      continue;
    }
    ENSURE_VERBATIM(dims[axis] >= 0 || !unknown, "size %d must be non-negative, not %d", axis, dims[axis]);
    ENSURE(dims[axis] >= 0, "inputShape has the negative length %d", dims[axis]);
    if (dims[axis] == 0) overflows = false;
    if (dims[axis] > 0 && *size > INT64_MAX / dims[axis]) {
      overflows = true;
    } else {
      *size *= dims[axis];
    }
  }
  ENSURE(!overflows, "a dense shape has 2^63 elements or more");
  return OK;
}

typedef struct {
  int32_t unknown_axis;
  int32_t unknown_length;
} Inferred;

static Status prepare_reshape(Op* op) {
  const Tensor* indices = op_input(op, 0);
  const Tensor* from = op_input(op, 1);
  const Tensor* to = op_input(op, 2);
  TRY(op_expect_rank(op, 0, 2));
  TRY(op_expect_rank(op, 1, 1));
  TRY(op_expect_rank(op, 2, 1));
  ENSURE(indices->shape.dims[1] == from->size, "inputIndices has shape %s, but inputShape has %d axes",
         shape_text(&indices->shape), from->size);
  Inferred* inferred = OP_PLAN(op, Inferred);
  inferred->unknown_axis = -1;
  int64_t size = 0;
  int64_t known = 0;
  TRY(dense_size(from, NULL, &size));
  TRY(dense_size(to, &inferred->unknown_axis, &known));
  if (inferred->unknown_axis >= 0) {
    ENSURE(known > 0, "a length of -1 cannot be inferred unless all specified input sizes are non-zero");
    ENSURE(size % known == 0, "the input has %lld dense values, which is not a multiple of %lld", size, known);
    ENSURE(size / known <= INT32_MAX, "the inferred length %lld does not fit an int32", size / known);
    inferred->unknown_length = (int32_t)(size / known);
  } else {
    ENSURE(size == known, "Input to reshape is a tensor with %lld dense values, but newShape has %lld", size, known);
  }
  const int32_t* index = indices->data;
  const int32_t* dims = from->data;
  for (int32_t i = 0, axis = 0; i < indices->size; i++, axis = axis + 1 == from->size ? 0 : axis + 1) {
    ENSURE((uint32_t)index[i] < (uint32_t)dims[axis], "inputIndices[%d,%d] is %d, which is not in [0, %d)",
           i / from->size, axis, index[i], dims[axis]);
  }
  TRY(op_declare_output(op, I32, SHAPE(indices->shape.dims[0], to->size)));
  return op_declare_output(op, I32, to->shape);
}

static void reshape_indices(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Op* op = context;
  const int32_t from_rank = op_input(op, 1)->size;
  const int32_t to_rank = op_output(op, 1)->size;
  const int32_t* from_dims = op_input(op, 1)->data;
  const uint32_t* to_dims = op_output(op, 1)->data;
  const int32_t* from = (const int32_t*)op_input(op, 0)->data + begin * from_rank;
  uint32_t* to = (uint32_t*)op_output(op, 0)->data + begin * to_rank;
  for (int32_t i = begin; i < end; i++, from += from_rank, to += to_rank) {
    uint64_t flat = 0;
    NO_UNROLL for (int32_t axis = 0; axis < from_rank; axis++) flat = flat * from_dims[axis] + from[axis];
    NO_UNROLL for (int32_t axis = to_rank - 1; axis > 0; axis--) {
      // On older processors, a 64-bit division takes three times as long.
      const uint64_t outer = flat >> 32 ? flat / to_dims[axis] : (uint32_t)flat / to_dims[axis];
      to[axis] = (uint32_t)(flat - outer * to_dims[axis]);
      flat = outer;
    }
    to[0] = (uint32_t)flat;
  }
}

static Status run_reshape(Op* op) {
  const Inferred* inferred = OP_PLAN(op, Inferred);
  const Tensor* shape = op_output(op, 1);
  copy_bytes(shape->data, op_input(op, 2)->data, sizeof(int32_t) * shape->size);
  if (inferred->unknown_axis >= 0) ((int32_t*)shape->data)[inferred->unknown_axis] = inferred->unknown_length;
  parallel_for(op_output(op, 0)->shape.dims[0], 12 * (float)shape->size, reshape_indices, op);
  return OK;
}

KERNEL(SparseReshape, .inputs = {{"inputIndices", I32}, {"inputShape", I32}, {"newShape", I32}},
       .prepare = prepare_reshape, .run = run_reshape)
