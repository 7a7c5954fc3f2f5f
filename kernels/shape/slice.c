// The kernels that take evenly spaced elements along each axis: slices and reversals.
#include "engines/copy/copy.h"
#include "runtime/kernel.h"

// Each prepare narrows this view of the input.
static View* start_view(Op* op) {
  View* view = OP_PLAN(op, View);
  *view = view_of(op_input(op, 0));
  return view;
}

static Status declare_output(Op* op, Shape shape) {
  const Tensor* x = op_input(op, 0);
  const View* view = OP_PLAN(op, View);
  // A reversal starts elsewhere, and any other change drops elements.
  bool whole = view->data == x->data;
  for (int32_t axis = 0; axis < view->rank; axis++) whole &= view->dims[axis] == x->shape.dims[axis];
  return whole ? op_alias_output(op, 0, shape) : op_declare_output(op, x->dtype, shape);
}

// A centre crop often begins at half a pixel, so a position need not be whole.
static Status read_position(const Op* op, const char* name, int32_t entry, double* position) {
  const Attr* attr = attr_get(op, name);
  ENSURE(attr->kind != ATTR_TEXT && entry < attr->count, "%s has no number at position %d", name, entry);
  *position = snap_to_whole(((const double*)attr->values)[entry]);
  ENSURE(!__builtin_isnan(*position), "%s must hold numbers, but has NaN", name);
  return OK;
}

static Status prepare_slice(Op* op) {
  Shape shape = op_input(op, 0)->shape;
  int32_t sizes[MAX_RANK];
  int32_t size_count = 0;
  const int32_t begin_count = attr_get(op, "begin")->count;
  ENSURE(attr_present(op, "begin"), "the attribute begin is missing");
  ENSURE(begin_count <= shape.rank, "begin has %d numbers, but x has shape %s", begin_count, shape_text(&shape));
  if (attr_present(op, "size")) TRY(attr_ints(op, "size", -1, shape.rank, sizes, &size_count));
  View* view = start_view(op);
  for (int32_t axis = 0; axis < shape.rank; axis++) {
    double position = 0;
    if (axis < begin_count) TRY(read_position(op, "begin", axis, &position));
    const int32_t begin = __builtin_wasm_trunc_saturate_s_i32_f64(__builtin_floor(position));
    const int32_t size = axis < size_count ? sizes[axis] : -1;
    ENSURE(begin >= 0, "slice() does not support negative begin indexing.");
    const int32_t rest = shape.dims[axis] - begin;
    ENSURE(rest >= 0 && size <= rest, "begin %d and size %d go past the end of axis %d, of length %d", begin, size,
           axis, shape.dims[axis]);
    shape.dims[axis] = size < 0 ? rest : size;
    view_slice(view, axis, begin, shape.dims[axis], 1);
  }
  return declare_output(op, shape);
}

// StridedSlice has a list of entries, as in x[1, ..., None, ::2]. Bit i of each mask is about entry i.
enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, MASKS };
#define MAX_ENTRIES 32

// An index of any size, where a negative one counts from the end.
static Status read_index(const Op* op, const char* name, int32_t entry, int32_t length, double* index) {
  TRY(read_position(op, name, entry, index));
  if (*index < 0) *index += length;
  return OK;
}

static Status take_index(const Op* op, View* view, int32_t axis, int32_t entry, int32_t step) {
  double index = 0;
  TRY(read_index(op, "begin", entry, view->dims[axis], &index));
  ENSURE(step > 0, "an axis that is shrunk must have a positive stride, but has %d", step);
  ENSURE(index >= 0 && index < view->dims[axis], "the index into axis %d, of length %d, is out of bounds", axis,
         view->dims[axis]);
  view_slice(view, axis, (int32_t)index, 1, 1);
  return OK;
}

static Status take_range(const Op* op, View* view, int32_t axis, int32_t entry, int32_t step, const int32_t* masks) {
  const int32_t length = view->dims[axis];
  const double low = step > 0 ? 0 : -1;
  const double high = low + length;
  double begin = step > 0 ? low : high;
  double end = step > 0 ? high : low;
  if (!(masks[BEGIN_MASK] >> entry & 1)) TRY(read_index(op, "begin", entry, length, &begin));
  if (!(masks[END_MASK] >> entry & 1)) TRY(read_index(op, "end", entry, length, &end));
  begin = begin < low ? low : begin > high ? high : __builtin_floor(begin);
  end = end < low ? low : end > high ? high : end;
  view_slice(view, axis, (int32_t)begin, max_i32(0, (int32_t)__builtin_ceil((end - begin) / step)), step);
  return OK;
}

static Status prepare_strided_slice(Op* op) {
  int32_t masks[MASKS] = {0};
  for (int i = 0; i < MASKS; i++) TRY(attr_int_or(op, op->kernel->attrs[i], INT32_MIN, &masks[i]));
  ENSURE(__builtin_popcount(masks[ELLIPSIS_MASK]) <= 1, "there can be only one ellipsis");
  int32_t steps[MAX_ENTRIES];
  for (int i = 0; i < MAX_ENTRIES; i++) steps[i] = 1;
  int32_t entries = attr_get(op, "begin")->count;
  ENSURE(entries <= MAX_ENTRIES, "begin has %d numbers, above the limit of %d", entries, MAX_ENTRIES);
  if (attr_present(op, "strides")) TRY(attr_ints(op, "strides", INT32_MIN, MAX_ENTRIES, steps, &entries));

  const Shape* input = &op_input(op, 0)->shape;
  int32_t elided = input->rank;
  for (int32_t entry = 0; entry < entries; entry++) {
    elided -= !((masks[ELLIPSIS_MASK] | masks[NEW_AXIS_MASK]) >> entry & 1);
  }
  ENSURE(elided >= 0, "%d axes are indexed, but x has shape %s", input->rank - elided, shape_text(input));

  View* view = start_view(op);
  Shape shape = {0};
  int32_t axis = 0;
  for (int32_t entry = 0; entry < entries; entry++) {
    if (masks[ELLIPSIS_MASK] >> entry & 1) {
      TRY(shape_extend(&shape, input, axis, axis + elided));
      axis += elided;
    } else if (masks[NEW_AXIS_MASK] >> entry & 1) {
      TRY(shape_append(&shape, 1));
    } else if (masks[SHRINK_MASK] >> entry & 1) {
      TRY(take_index(op, view, axis++, entry, steps[entry]));
    } else {
      ENSURE(steps[entry] != 0, "strides[%d] must be non-zero", entry);
      TRY(take_range(op, view, axis, entry, steps[entry], masks));
      TRY(shape_append(&shape, view->dims[axis++]));
    }
  }
  TRY(shape_extend(&shape, input, axis, input->rank));
  return declare_output(op, shape);
}

static Status prepare_reversal(Op* op, uint32_t axes) {
  View* view = start_view(op);
  for (int32_t axis = 0; axis < view->rank; axis++) {
    if (axes >> axis & 1) view_slice(view, axis, view->dims[axis] - 1, view->dims[axis], -1);
  }
  return declare_output(op, op_input(op, 0)->shape);
}

static Status prepare_reverse(Op* op) {
  uint32_t axes = 0;
  TRY(attr_axes(op, "dims", op_input(op, 0)->shape.rank, &axes));
  return prepare_reversal(op, axes);
}

static Status prepare_flip_left_right(Op* op) {
  TRY(op_expect_rank(op, 0, 4));
  return prepare_reversal(op, 1U << 2);
}

static Status run(Op* op) {
  copy_view_out(op_output(op, 0)->data, OP_PLAN(op, View));
  return OK;
}

KERNEL(FlipLeftRight, .inputs = {{"image", ANY_DTYPE}}, .prepare = prepare_flip_left_right, .run = run)
KERNEL(Reverse, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"dims"}, .prepare = prepare_reverse, .run = run)
KERNEL(Slice, .inputs = {{"x", ANY_DTYPE}}, .attrs = {"begin", "size"}, .prepare = prepare_slice, .run = run)
// The masks come first, in the order of their enum.
KERNEL(StridedSlice, .inputs = {{"x", ANY_DTYPE}},
       .attrs = {"beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask", "begin", "end", "strides"},
       .prepare = prepare_strided_slice, .run = run)
