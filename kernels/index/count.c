// The kernels that count how often each value occurs, with optional weights.
#include "engines/copy/copy.h"
#include "kernels/common/element.h"
#include "kernels/common/indices.h"
#include "kernels/index/scatter_slices.h"
#include "runtime/kernel.h"

// Sums `weights`, or else ones, into the output's bins.
static Status count_into_bins(Op* op, const int32_t* bins, int32_t count, const Tensor* weights, bool only_presence) {
  const Tensor* output = op_output(op, 0);
  const Element one = element_of(1, output->dtype);
  const bool weighted = weights && weights->size > 0 && !only_presence;
  const Scatter scatter = {output, weighted ? weights->data : &one, bins, count, .slice_size = 1, .repeats = !weighted};
  if (!only_presence) return scatter_sum(op->scratch, &scatter);
  zero_tensor(output);
  scatter_write(&scatter);
  return OK;
}

static Status declare_bins(Op* op, Shape rows) {
  const Tensor* x = op_input(op, 0);
  const Tensor* weights = op_input(op, 1);
  ENSURE(weights->size == 0 || weights->size == x->size, "weights must be empty or match x, of shape %s, but has %s",
         shape_text(&x->shape), shape_text(&weights->shape));
  TRY(attr_int(op, "size", 0, &rows.dims[rows.rank++]));
  return op_declare_output(op, weights->dtype, rows);
}

static Status prepare_bincount(Op* op) { return declare_bins(op, (Shape){0}); }

static Status prepare_dense_bincount(Op* op) {
  const Shape* x = &op_input(op, 0)->shape;
  ENSURE(x->rank <= 2, "x must have at most rank 2, but has shape %s", shape_text(x));
  return declare_bins(op, x->rank == 2 ? SHAPE(x->dims[0]) : (Shape){0});
}

// A value from `size` on has no bin.
static Status run_bincount(Op* op) {
  const Tensor* x = op_input(op, 0);
  const int32_t* values = x->data;
  const int32_t lowest = index_range(values, x->size).lowest;
  ENSURE(lowest >= 0, "x must be non-negative, but has %d", lowest);
  const Shape* shape = &op_output(op, 0)->shape;
  if (shape->rank == 2) {
    const int32_t size = shape->dims[1];
    const int32_t columns = x->shape.dims[1];
    int32_t* bins = NULL;
    SCRATCH(op->scratch, bins, x->size);
    for (int32_t row = 0; row < shape->dims[0]; row++) {
      for (int32_t i = row * columns; i < (row + 1) * columns; i++) {
        bins[i] = values[i] < size ? row * size + values[i] : -1;
      }
    }
    values = bins;
  }
  return count_into_bins(op, values, x->size, op_input(op, 1), attr_flag(op, "binaryOutput"));
}

enum { LABELS, PREDICTIONS, WEIGHTS };

static Status prepare_confusion_matrix(Op* op) {
  TRY(op_expect_rank(op, LABELS, 1));
  const Shape* labels = &op_input(op, LABELS)->shape;
  for (int32_t input = PREDICTIONS; input <= WEIGHTS; input++) {
    const Tensor* other = op_input(op, input);
    ENSURE(!other || shape_equal(&other->shape, labels), "%s has shape %s, but labels has %s",
           op->kernel->inputs[input].name, shape_text(&other->shape), shape_text(labels));
  }
  int32_t classes = 0;
  TRY(attr_int(op, "numClasses", 1, &classes));
  DType dtype = op_input(op, WEIGHTS) ? dtype_upcast(op_input(op, WEIGHTS)->dtype, I32) : I32;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  ENSURE(dtype & (F32 | I32), "dtype %s is not supported", dtype_name(dtype));
  return op_declare_output(op, dtype, SHAPE(classes, classes));
}

static Status run_confusion_matrix(Op* op) {
  const int32_t classes = op_output(op, 0)->shape.dims[0];
  const int32_t count = op_input(op, LABELS)->size;
  for (int32_t input = LABELS; input <= PREDICTIONS; input++) {
    TRY(op_convert_input(op, input, I32));
    const int32_t* values = op_input(op, input)->data;
    const int32_t outside = find_outside(values, count, classes);
    ENSURE(outside < 0, "%s has the class index %d, which is not in [0, %d)", op->kernel->inputs[input].name,
           values[outside], classes);
  }
  if (op_input(op, WEIGHTS)) TRY(op_convert_input(op, WEIGHTS, op_output(op, 0)->dtype));
  const int32_t* labels = op_input(op, LABELS)->data;
  const int32_t* predictions = op_input(op, PREDICTIONS)->data;
  int32_t* cells = NULL;
  SCRATCH(op->scratch, cells, count);
  for (int32_t i = 0; i < count; i++) cells[i] = labels[i] * classes + predictions[i];
  return count_into_bins(op, cells, count, op_input(op, WEIGHTS), false);
}

KERNEL(Bincount, .inputs = {{"x", I32}, {"weights", F32 | I32}}, .attrs = {"size"}, .prepare = prepare_bincount,
       .run = run_bincount)
KERNEL(ConfusionMatrix, .inputs = {{"labels", REAL}, {"predictions", REAL}, {"weights", REAL | OPTIONAL}},
       .attrs = {"numClasses", "dtype"}, .prepare = prepare_confusion_matrix, .run = run_confusion_matrix)
KERNEL(DenseBincount, .inputs = {{"x", I32}, {"weights", F32 | I32}}, .attrs = {"size", "binaryOutput"},
       .prepare = prepare_dense_bincount, .run = run_bincount)
