// The kernels that join tensors along an axis, and those that split one.
#include "kernel.h"
#include "parts.h"

typedef struct {
  int32_t axis;
} Plan;

static Status read_axis(Op* op, int32_t rank, int32_t* axis) {
  *axis = 0;
  TRY(attr_axis_or(op, "axis", rank, axis));
  OP_PLAN(op, Plan)->axis = *axis;
  return OK;
}

static Status prepare_concat(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Tensor* first = op_input(op, 0);
  Shape shape = first->shape;
  int32_t axis = 0;
  TRY(read_axis(op, shape.rank, &axis));
  int64_t length = 0;
  int32_t filled_count = 0;
  int32_t last_filled = 0;
  for (int32_t i = 0; i < op->input_count; i++) {
    const Tensor* part = op_input(op, i);
    if (part->shape.rank == shape.rank) shape.dims[axis] = part->shape.dims[axis];
    ENSURE(shape_equal(&part->shape, &shape), "the shapes %s and %s may differ only on axis %d",
           shape_text(&first->shape), shape_text(&part->shape), axis);
    length += shape.dims[axis];
    if (part->size == 0) continue;
    filled_count++;
    last_filled = i;
  }
  ENSURE(length <= INT32_MAX, "the result is too large: an axis would have length %lld", length);
  shape.dims[axis] = (int32_t)length;
  return filled_count == 1 ? op_alias_output(op, last_filled, shape) : op_declare_output(op, first->dtype, shape);
}

static Status prepare_pack(Op* op) {
  ENSURE(op->input_count > 0, "there must be at least one input");
  const Tensor* first = op_input(op, 0);
  for (int32_t i = 1; i < op->input_count; i++) {
    const Tensor* part = op_input(op, i);
    ENSURE(shape_equal(&part->shape, &first->shape) && part->dtype == first->dtype,
           "all inputs must have matching dtypes and shapes, but there are %s%s and %s%s", dtype_name(first->dtype),
           shape_text(&first->shape), dtype_name(part->dtype), shape_text(&part->shape));
  }
  int32_t axis = 0;
  TRY(read_axis(op, first->shape.rank + 1, &axis));
  Shape shape = {0};
  TRY(shape_extend(&shape, &first->shape, 0, axis));
  TRY(shape_append(&shape, op->input_count));
  TRY(shape_extend(&shape, &first->shape, axis, first->shape.rank));
  return op->input_count == 1 ? op_alias_output(op, 0, shape) : op_declare_output(op, first->dtype, shape);
}

static Status run_join(Op* op) {
  const Tensor* whole = op_output(op, 0);
  // tf.concat lets dtypes differ, and the first input's wins.
  for (int32_t i = 0; i < op->input_count; i++) {
    if (op_input(op, i)->size > 0) TRY(op_convert_input(op, i, whole->dtype));
  }
  return copy_parts(op, JOIN, whole, OP_PLAN(op, Plan)->axis, op->inputs, op->input_count);
}

// Each output is an object in JavaScript, whose heap ends the process when it runs out.
#define MAX_PARTS (1 << 20)

static Status declare_part(Op* op, Shape shape) {
  const Tensor* whole = op_input(op, 0);
  const bool is_all = whole->size > 0 && shape_product(&shape, 0, shape.rank) == whole->size;
  return is_all ? op_alias_output(op, 0, shape) : op_declare_output(op, whole->dtype, shape);
}

static Status declare_equal_parts(Op* op, int32_t count, Shape shape) {
  ENSURE(count <= MAX_PARTS, "%d outputs are above the limit of %d", count, MAX_PARTS);
  for (int32_t i = 0; i < count; i++) TRY(declare_part(op, shape));
  return OK;
}

static Status prepare_unpack(Op* op) {
  const Shape* whole = &op_input(op, 0)->shape;
  int32_t axis = 0;
  TRY(read_axis(op, whole->rank, &axis));
  Shape shape = {0};
  TRY(shape_extend(&shape, whole, 0, axis));
  TRY(shape_extend(&shape, whole, axis + 1, whole->rank));
  return declare_equal_parts(op, whole->dims[axis], shape);
}

static Status prepare_split(Op* op) {
  Shape shape = op_input(op, 0)->shape;
  int32_t axis = 0;
  TRY(read_axis(op, shape.rank, &axis));
  const int32_t length = shape.dims[axis];
  const Attr* splits = attr_get(op, "numOrSizeSplits");
  int32_t count = splits->count;
  if (splits->kind != ATTR_LIST) {
    TRY(attr_int(op, "numOrSizeSplits", 1, &count));
    ENSURE(length % count == 0, "%d splits must evenly divide the axis, of length %d", count, length);
    shape.dims[axis] = length / count;
    return declare_equal_parts(op, count, shape);
  }

  ENSURE(count <= MAX_PARTS, "%d outputs are above the limit of %d", count, MAX_PARTS);
  int32_t* sizes = NULL;
  SCRATCH(op, sizes, count);
  TRY(attr_ints(op, "numOrSizeSplits", -1, count, sizes, &count));
  int64_t rest = length;
  int32_t inferred = 0;
  for (int32_t i = 0; i < count; i++) {
    inferred += sizes[i] < 0;
    rest -= max_i32(0, sizes[i]);
  }
  ENSURE(inferred <= 1, "only one of the sizes can be -1");
  ENSURE(inferred ? rest >= 0 : rest == 0, "the sizes sum to %lld, but the axis has length %d", length - rest, length);
  for (int32_t i = 0; i < count; i++) {
    shape.dims[axis] = sizes[i] < 0 ? (int32_t)rest : sizes[i];
    TRY(declare_part(op, shape));
  }
  return OK;
}

static Status run_split(Op* op) {
  return copy_parts(op, SPLIT, op_input(op, 0), OP_PLAN(op, Plan)->axis, op->outputs, op->output_count);
}

KERNEL(Concat, .inputs = {{"", ANY_DTYPE | LIST}}, .attrs = {"axis"}, .prepare = prepare_concat, .run = run_join)
KERNEL(Pack, .inputs = {{"", ANY_DTYPE | LIST}}, .attrs = {"axis"}, .prepare = prepare_pack, .run = run_join)
KERNEL(SplitV, .returns_list = true, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"numOrSizeSplits", "axis"},
       .prepare = prepare_split, .run = run_split)
KERNEL(Unpack, .returns_list = true, .inputs = {{"value", ANY_DTYPE}}, .attrs = {"axis"}, .prepare = prepare_unpack,
       .run = run_split)
