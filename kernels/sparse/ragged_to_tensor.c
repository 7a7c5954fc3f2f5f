// RaggedTensorToTensor: pads or cuts every row of a ragged tensor to a dense shape.
#include <string.h>

#include "engines/broadcast/broadcast.h"
#include "engines/copy/copy.h"
#include "kernels/common/indices.h"
#include "kernels/sparse/sorted.h"
#include "runtime/kernel.h"

enum { DENSE_SHAPE, VALUES, DEFAULT_VALUE, FIRST_PARTITION };

// Divides the rows of the next level, or the values, among the rows of this one.
typedef struct {
  const Tensor* partition;
  bool has_row_ids;  // one for each child; otherwise row splits
} Level;

typedef struct {
  int32_t rows;
  int32_t depth;
  Level levels[MAX_RANK];
  const Tensor* out;
  const char* values;
  size_t step_bytes[MAX_RANK];  // along each axis of the result
} Ragged;

// Consumes `word` and the space after it, if *text starts so.
static bool take_word(const char** text, const char* word) {
  const size_t length = strlen(word);
  if (strncmp(*text, word, length) != 0 || ((*text)[length] != ' ' && (*text)[length] != 0)) return false;
  *text += length + ((*text)[length] == ' ');
  return true;
}

static Status read_levels(const Op* op, Ragged* ragged) {
  const char* types = "";
  TRY(attr_text(op, "rowPartitionTypes", &types));
  ENSURE(op->input_count > FIRST_PARTITION && op_input(op, FIRST_PARTITION)->size > 0,
         "the first of rowPartitionTensors is missing or empty");
  int32_t input = FIRST_PARTITION;
  const bool states_rows = take_word(&types, "FIRST_DIM_SIZE");
  ragged->rows = states_rows ? *(const int32_t*)op_input(op, input++)->data : op_input(op, input)->size - 1;
  ENSURE(ragged->rows >= 0, "FIRST_DIM_SIZE must be at least 0, but is %d", ragged->rows);
  ENSURE(op->input_count - input < MAX_RANK, "the result's rank is above the limit of %d", MAX_RANK);

  int32_t rows = ragged->rows;
  for (ragged->depth = 0; input < op->input_count; input++) {
    const Tensor* partition = op_input(op, input);
    const int32_t* numbers = partition->data;
    const int32_t position = input - FIRST_PARTITION;
    TRY(op_expect_rank(op, input, 1));
    const bool has_row_ids = position > 0 && take_word(&types, "VALUE_ROWIDS");
    ENSURE(has_row_ids || take_word(&types, "ROW_SPLITS"), "rowPartitionTypes[%d] must be %s or ROW_SPLITS", position,
           position > 0 ? "VALUE_ROWIDS" : "FIRST_DIM_SIZE");
    if (has_row_ids) {
      ENSURE(is_sorted_within(partition->data, partition->size, rows - 1),
             "rowPartitionTensors[%d] must be sorted row ids in [0, %d)", position, rows);
      rows = partition->size;
    } else {
      ENSURE(partition->size > 0 && partition->size - 1 <= rows && numbers[0] == 0 &&
                 is_sorted_within(partition->data, partition->size, INT32_MAX),
             "rowPartitionTensors[%d] must be the sorted splits of at most %d rows, from 0 on", position, rows);
      rows = numbers[partition->size - 1];
    }
    ragged->levels[ragged->depth++] = (Level){partition, has_row_ids};
  }
  ENSURE(!*types, "there are more rowPartitionTypes than rowPartitionTensors");
  ENSURE(ragged->depth > 0, "FIRST_DIM_SIZE must be followed by a row partition");
  const Shape* values = &op_input(op, VALUES)->shape;
  ENSURE(values->rank > 0 && values->dims[0] >= rows, "the rows hold %d values, but values has shape %s", rows,
         shape_text(values));
  return OK;
}

static int32_t longest_row(const Level* level) {
  const int32_t* numbers = level->partition->data;
  int32_t longest = level->has_row_ids && level->partition->size > 0;
  for (int32_t i = 1, length = 1; i < level->partition->size; i++) {
    length = level->has_row_ids ? (numbers[i] == numbers[i - 1] ? length + 1 : 1) : numbers[i] - numbers[i - 1];
    longest = max_i32(longest, length);
  }
  return longest;
}

static Status prepare(Op* op) {
  Ragged* ragged = OP_PLAN(op, Ragged);
  TRY(read_levels(op, ragged));
  const Tensor* wanted = op_input(op, DENSE_SHAPE);
  const Tensor* values = op_input(op, VALUES);
  const Tensor* default_value = op_input(op, DEFAULT_VALUE);
  const int32_t* lengths = wanted->data;
  const int32_t rank = ragged->depth + values->shape.rank;
  const bool is_unknown = wanted->shape.rank == 0 && lengths[0] == -1;
  ENSURE(is_unknown || shape_equal(&wanted->shape, &SHAPE(rank)),
         "a ragged tensor of rank %d and a shape input of shape %s are incompatible", rank, shape_text(&wanted->shape));

  Shape shape = {0};
  Shape element = {0};
  for (int32_t axis = 0; axis < rank; axis++) {
    int32_t length = is_unknown ? -1 : lengths[axis];
    if (axis > ragged->depth) {
      const int32_t dense = element.dims[element.rank++] = values->shape.dims[axis - ragged->depth];
      ENSURE(length == -1 || length == dense, "shape[%d] = %d and values of shape %s are incompatible", axis, length,
             shape_text(&values->shape));
      length = dense;
    } else if (length == -1) {
      length = axis == 0 ? ragged->rows : longest_row(&ragged->levels[axis - 1]);
    }
    TRY(shape_append(&shape, length));
  }
  ENSURE(default_value->dtype == values->dtype, "defaultValue must have the dtype of values, %s",
         dtype_name(values->dtype));
  ENSURE(broadcasts_to(&default_value->shape, &element),
         "defaultValue of shape %s and values of shape %s are incompatible", shape_text(&default_value->shape),
         shape_text(&values->shape));
  return op_declare_output(op, values->dtype, shape);
}

// The number of children before `row`.
static int32_t first_child(const Level* level, int32_t row) {
  if (level->has_row_ids) return count_below(level->partition, row);
  return ((const int32_t*)level->partition->data)[min_i32(row, level->partition->size - 1)];
}

// Writes the rows [begin, end) of a level, from `out` on. The recursion is no deeper than the rank.
// NOLINTNEXTLINE(misc-no-recursion)
static void place_rows(const Ragged* ragged, int32_t axis, int32_t begin, int32_t end, char* out) {
  const Level* level = &ragged->levels[axis];
  const size_t child_bytes = ragged->step_bytes[axis + 1];
  int32_t next = first_child(level, begin);
  for (int32_t row = begin; row < end; row++, out += ragged->step_bytes[axis]) {
    const int32_t first = next;
    if (level->has_row_ids) {
      while (next < level->partition->size && ((const int32_t*)level->partition->data)[next] == row) next++;
    } else {
      next = first_child(level, row + 1);
    }
    const int32_t count = min_i32(next - first, ragged->out->shape.dims[axis + 1]);
    if (axis + 1 == ragged->depth) {
      copy_bytes(out, ragged->values + child_bytes * first, child_bytes * count);
    } else {
      place_rows(ragged, axis + 1, first, first + count, out);
    }
  }
}

static void place_top_rows(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Ragged* ragged = context;
  place_rows(ragged, 0, begin, end, (char*)ragged->out->data + ragged->step_bytes[0] * begin);
}

static Status run(Op* op) {
  Ragged* ragged = OP_PLAN(op, Ragged);
  ragged->out = op_output(op, 0);
  ragged->values = op_input(op, VALUES)->data;
  const View out = view_of(ragged->out);
  const View given = view_of(op_input(op, DEFAULT_VALUE));
  View defaults = out;
  defaults.data = given.data;
  for (int32_t axis = 0; axis < out.rank; axis++) {
    const int32_t own = axis - (out.rank - given.rank);
    defaults.strides[axis] = own >= 0 && given.dims[own] > 1 ? given.strides[own] : 0;
    ragged->step_bytes[axis] = (size_t)out.strides[axis] * out.width;
  }
  copy_view(&out, &defaults);
  const int32_t rows = min_i32(ragged->rows, out.dims[0]);
  if (rows > 0) parallel_for(rows, 20 + 0.2F * (float)out.strides[0], place_top_rows, ragged);
  return OK;
}

KERNEL(
    RaggedTensorToTensor,
    .inputs = {{"shape", I32}, {"values", ANY_DTYPE}, {"defaultValue", ANY_DTYPE}, {"rowPartitionTensors", I32 | LIST}},
    .attrs = {"rowPartitionTypes"}, .is_sized_by_values = true, .prepare = prepare, .run = run)
