// RaggedGather: selects rows of a ragged tensor, which is dense values under nested row splits.
#include "engines/copy/copy_plane.h"
#include "kernels/common/indices.h"
#include "runtime/kernel.h"

enum { VALUES, INDICES, FIRST_SPLITS };

// What one index selects at some depth: adjacent rows, which begin at `place` in the result.
typedef struct {
  int32_t begin;
  int32_t end;
  int32_t place;
} Run;

static void select_top_rows(Run* runs, const Tensor* indices) {
  const int32_t* index = indices->data;
  for (int32_t i = 0; i < indices->size; i++) runs[i] = (Run){index[i], index[i] + 1, i};
}

// Takes the runs one level down, and returns the number of rows there. Writes the result's splits, if given.
static int64_t descend(Run* runs, int32_t count, const int32_t* splits, int32_t* out_splits) {
  int64_t total = 0;
  if (out_splits) *out_splits++ = 0;
  for (int32_t i = 0; i < count; i++) {
    const Run rows = runs[i];
    runs[i] = (Run){splits[rows.begin], splits[rows.end], (int32_t)total};
    for (int32_t row = rows.begin; out_splits && row < rows.end; row++) {
      *out_splits++ = runs[i].place + (splits[row + 1] - runs[i].begin);
    }
    total += runs[i].end - runs[i].begin;
  }
  return total;
}

static Status declare_splits(Op* op, int64_t rows) {
  Shape shape = {0};
  TRY(shape_append(&shape, rows + 1));
  return op_declare_output(op, I32, shape);
}

static Status refuse_index(const Tensor* indices, int32_t outside, int32_t rows) {
  Shape position = indices->shape;
  for (int32_t axis = position.rank - 1, rest = outside; axis >= 0; rest /= indices->shape.dims[axis--]) {
    position.dims[axis] = rest % indices->shape.dims[axis];
  }
  return fail_verbatim("indices%s = %d is not in [0, %d)", shape_text(&position),
                       ((const int32_t*)indices->data)[outside], rows);
}

static Status check_splits(const Op* op) {
  ENSURE(op->input_count > FIRST_SPLITS, "paramsNestedSplits is empty");
  ENSURE_VERBATIM(op_input(op, VALUES)->shape.rank > 0, "params.rank must be nonzero");
  int32_t rows = op_input(op, VALUES)->shape.dims[0];
  for (int32_t input = op->input_count - 1; input >= FIRST_SPLITS; input--) {
    const Tensor* splits = op_input(op, input);
    const int32_t* split = splits->data;
    TRY(op_expect_rank(op, input, 1));
    ENSURE_VERBATIM(splits->size > 0, "Ragged splits may not be empty");
    ENSURE_VERBATIM(split[0] >= 0, "Ragged splits must be non-negative");
    ENSURE_VERBATIM(split[splits->size - 1] <= rows, "Ragged splits must not point past values");
    ENSURE_VERBATIM(is_sorted_within(splits->data, splits->size, rows),
                    "Ragged splits must be sorted in ascending order");
    rows = splits->size - 1;
  }
  const Tensor* indices = op_input(op, INDICES);
  const int32_t outside = find_outside(indices->data, indices->size, rows);
  return outside < 0 ? OK : refuse_index(indices, outside, rows);
}

// The outputs are even splits for all axes of the indices but one, the splits of each level, and the values.
// A scalar index removes the outermost level.
static Status prepare(Op* op) {
  TRY(check_splits(op));
  const Tensor* values = op_input(op, VALUES);
  const Tensor* indices = op_input(op, INDICES);
  for (int32_t axis = 1; axis < indices->shape.rank; axis++) {
    TRY(declare_splits(op, shape_product(&indices->shape, 0, axis)));
  }
  Run* runs = NULL;
  SCRATCH(op->scratch, runs, indices->size);
  *OP_PLAN(op, Run*) = runs;
  select_top_rows(runs, indices);
  int64_t rows = indices->size;
  for (int32_t input = FIRST_SPLITS; input < op->input_count; input++) {
    if (input > FIRST_SPLITS || indices->shape.rank > 0) TRY(declare_splits(op, rows));
    rows = descend(runs, indices->size, op_input(op, input)->data, NULL);
  }
  Shape shape = {0};
  TRY(shape_append(&shape, rows));
  TRY(shape_extend(&shape, &values->shape, 1, values->shape.rank));
  return op_declare_output(op, values->dtype, shape);
}

typedef struct {
  const Run* runs;
  char* to;
  const char* from;
  size_t row_bytes;
} Copy;

static void copy_runs(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Copy* copy = context;
  for (const Run* rows = copy->runs + begin; rows < copy->runs + end; rows++) {
    copy_bytes(copy->to + copy->row_bytes * rows->place, copy->from + copy->row_bytes * rows->begin,
               copy->row_bytes * (rows->end - rows->begin));
  }
}

static Status run(Op* op) {
  const Tensor* indices = op_input(op, INDICES);
  const Tensor* out = op_output(op, 0);
  for (int32_t axis = 1; axis < indices->shape.rank; axis++, out++) {
    for (int32_t i = 0; i < out->size; i++) ((int32_t*)out->data)[i] = i * indices->shape.dims[axis];
  }
  Run* runs = *OP_PLAN(op, Run*);
  select_top_rows(runs, indices);
  for (int32_t input = FIRST_SPLITS; input < op->input_count; input++) {
    const bool has_splits = input > FIRST_SPLITS || indices->shape.rank > 0;
    descend(runs, indices->size, op_input(op, input)->data, has_splits ? (out++)->data : NULL);
  }
  if (out->size == 0) return OK;
  const size_t row_bytes = (size_t)(out->size / out->shape.dims[0]) * dtype_width(out->dtype);
  const Copy copy = {runs, out->data, op_input(op, VALUES)->data, row_bytes};
  parallel_for(indices->size, 10 + 0.3F * (float)out->size / (float)indices->size, copy_runs, &copy);
  return OK;
}

KERNEL(RaggedGather, .returns_list = true,
       .inputs = {{"paramsDenseValues", ANY_DTYPE}, {"indices", I32}, {"paramsNestedSplits", I32 | LIST}},
       .is_sized_by_values = true, .prepare = prepare, .run = run)
