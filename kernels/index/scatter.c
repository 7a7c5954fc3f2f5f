// The kernels that send slices to the places that an index tensor names.
#include "engines/copy/copy.h"
#include "engines/reduce/reduce.h"
#include "kernels/common/indices.h"
#include "kernels/index/scatter_slices.h"
#include "runtime/kernel.h"

// Every kernel here has the indices as input 0, and what they place as input 1.
enum { INDICES, UPDATES, BACKGROUND };

// The last axis of `indices` holds the numbers of one index, unless it is the only axis.
static int32_t batch_rank(const Shape* indices) { return indices->rank > 1 ? indices->rank - 1 : indices->rank; }
static int32_t index_depth(const Shape* indices) { return indices->rank > 1 ? indices->dims[indices->rank - 1] : 1; }

static Status declare_scattered(Op* op, Shape shape, bool may_repeat) {
  const Shape* indices = &op_input(op, INDICES)->shape;
  const Tensor* updates = op_input(op, UPDATES);
  const int32_t depth = index_depth(indices);
  ENSURE(depth <= shape.rank, "each index has %d numbers, but the result has shape %s", depth, shape_text(&shape));
  Shape expected = {0};
  TRY(shape_extend(&expected, indices, 0, batch_rank(indices)));
  TRY(shape_extend(&expected, &shape, depth, shape.rank));
  ENSURE(shape_equal(&updates->shape, &expected) || (may_repeat && updates->shape.rank == 0),
         "indices of shape %s into the shape %s need values of shape %s, not %s", shape_text(indices),
         shape_text(&shape), shape_text(&expected), shape_text(&updates->shape));
  return op_declare_output(op, updates->dtype, shape);
}

static Status expect_background_dtype(const Op* op) {
  const DType updates = op_input(op, UPDATES)->dtype;
  const DType background = op_input(op, BACKGROUND)->dtype;
  ENSURE(updates == background, "%s has dtype %s, but %s has %s", op->kernel->inputs[UPDATES].name, dtype_name(updates),
         op->kernel->inputs[BACKGROUND].name, dtype_name(background));
  return OK;
}

static Status plan_scatter(Op* op, Scatter* scatter) {
  const Tensor* indices = op_input(op, INDICES);
  const Tensor* output = op_output(op, 0);
  const int32_t depth = index_depth(&indices->shape);
  *scatter = (Scatter){.to = output,
                       .from = op_input(op, UPDATES)->data,
                       .count = shape_product(&indices->shape, 0, batch_rank(&indices->shape)),
                       .slice_size = shape_product(&output->shape, depth, output->shape.rank),
                       .repeats = op_input(op, UPDATES)->shape.rank == 0};
  return flatten_indices(op->scratch, indices->data, scatter->count, depth, &output->shape, &scatter->indices);
}

static Status prepare_scatter_nd(Op* op) {
  Shape shape;
  TRY(attr_shape(op, "shape", &shape));
  return declare_scattered(op, shape, false);
}

static Status run_scatter_nd(Op* op) {
  Scatter scatter;
  TRY(plan_scatter(op, &scatter));
  return scatter_sum(op->scratch, &scatter);
}

static Status prepare_tensor_scatter_update(Op* op) {
  TRY(expect_background_dtype(op));
  return declare_scattered(op, op_input(op, BACKGROUND)->shape, false);
}

static Status prepare_sparse_to_dense(Op* op) {
  TRY(expect_background_dtype(op));
  const Tensor* background = op_input(op, BACKGROUND);
  ENSURE(background->size == 1, "defaultValue must be one value, but has shape %s", shape_text(&background->shape));
  Shape shape;
  TRY(attr_shape(op, "outputShape", &shape));
  const Shape* indices = &op_input(op, INDICES)->shape;
  ENSURE(indices->rank <= 2 && index_depth(indices) == shape.rank,
         "sparseIndices of shape %s do not name single elements of the shape %s", shape_text(indices),
         shape_text(&shape));
  // A scalar index may come with a list of one value.
  if (indices->rank == 0 && op_input(op, UPDATES)->size == 1) return op_declare_output(op, background->dtype, shape);
  return declare_scattered(op, shape, true);
}

static Status run_overwrite(Op* op) {
  Scatter scatter;
  TRY(plan_scatter(op, &scatter));
  View background = view_flat(op_input(op, BACKGROUND));
  if (background.dims[0] == 1) view_slice(&background, 0, 0, scatter.to->size, 0);
  copy_view_out(scatter.to->data, &background);
  scatter_write(&scatter);
  return OK;
}

static Status prepare_reduction(Op* op) {
  static const Reducer* const REDUCERS[][2] = {{&REDUCE_SUM_F32, &REDUCE_SUM_I32},
                                               {&REDUCE_PRODUCT_F32, &REDUCE_PRODUCT_I32},
                                               {&REDUCE_MAX_F32, &REDUCE_MAX_I32},
                                               {&REDUCE_MIN_F32, &REDUCE_MIN_I32}};
  int32_t reduction = 0;
  TRY(attr_choice_or(op, "reduction", "add mul max min", &reduction));
  *OP_PLAN(op, const Reducer*) = REDUCERS[reduction][op_input(op, UPDATES)->dtype == I32];
  return prepare_tensor_scatter_update(op);
}

// Folds each slice into its place, in the order of the indices.
static Status run_reduction(Op* op) {
  const Reducer* reducer = *OP_PLAN(op, const Reducer*);
  Scatter scatter;
  TRY(plan_scatter(op, &scatter));
  int32_t* out = scatter.to->data;
  const int32_t size = scatter.slice_size;
  copy_bytes(out, op_input(op, BACKGROUND)->data, sizeof *out * scatter.to->size);
  for (int32_t i = 0; i < scatter.count; i++) {
    reducer->columns(out + scatter.indices[i] * size, (const int32_t*)scatter.from + i * size, size, 1, 0, true);
  }
  return OK;
}

static Status prepare_segment_sum(Op* op) {
  const Shape* ids = &op_input(op, INDICES)->shape;
  const Tensor* x = op_input(op, UPDATES);
  Shape leading = x->shape;
  leading.rank = min_i32(leading.rank, ids->rank);
  ENSURE(shape_equal(&leading, ids), "the shape of x, %s, must start with that of segmentIds, %s",
         shape_text(&x->shape), shape_text(ids));
  Shape shape = SHAPE(0);
  TRY(attr_int(op, "numSegments", 0, &shape.dims[0]));
  TRY(shape_extend(&shape, &x->shape, ids->rank, x->shape.rank));
  return op_declare_output(op, dtype_upcast(x->dtype, I32), shape);
}

static Status run_segment_sum(Op* op) {
  const Tensor* output = op_output(op, 0);
  const Tensor* ids = op_input(op, INDICES);
  const int32_t segments = output->shape.dims[0];
  TRY(op_convert_input(op, UPDATES, output->dtype));
  // An id that names no segment drops its slice, as on the cpu backend.
  return scatter_sum(op->scratch, &(Scatter){output, op_input(op, UPDATES)->data, ids->data, ids->size,
                                             .slice_size = output->size / segments});
}

KERNEL(ScatterNd, .inputs = {{"indices", I32}, {"updates", NUMERIC}}, .attrs = {"shape"}, .prepare = prepare_scatter_nd,
       .run = run_scatter_nd)
KERNEL(SparseToDense, .inputs = {{"sparseIndices", I32}, {"sparseValues", ANY_DTYPE}, {"defaultValue", ANY_DTYPE}},
       .attrs = {"outputShape"}, .prepare = prepare_sparse_to_dense, .run = run_overwrite)
KERNEL(TensorScatterReduce, .inputs = {{"indices", I32}, {"updates", F32 | I32}, {"tensor", F32 | I32}},
       .attrs = {"reduction"}, .prepare = prepare_reduction, .run = run_reduction)
KERNEL(TensorScatterUpdate, .inputs = {{"indices", I32}, {"updates", ANY_DTYPE}, {"tensor", ANY_DTYPE}},
       .prepare = prepare_tensor_scatter_update, .run = run_overwrite)
KERNEL(UnsortedSegmentSum, .inputs = {{"segmentIds", I32}, {"x", NUMERIC}}, .attrs = {"numSegments"},
       .prepare = prepare_segment_sum, .run = run_segment_sum)
