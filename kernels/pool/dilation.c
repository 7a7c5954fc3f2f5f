// Grey-scale dilation, the maximum of x + filter over each window, and its two gradients.
#include "engines/copy/convert.h"
#include "kernels/pool/winners.h"

enum { X, FILTER, DY };

static Status read_window(Op* op) {
  const Shape* filter = &op_input(op, FILTER)->shape;
  Window* window = OP_PLAN(op, Window);
  TRY(op_expect_rank(op, FILTER, 3));
  TRY(window_from_attrs(op, &op_input(op, X)->shape, 2, filter->dims, window));
  ENSURE(filter->dims[2] == window->channels, "the filter has %d channels, but x has %d", filter->dims[2],
         window->channels);
  return OK;
}

static Contest contest_of(const Op* op) {
  const Tensor* x = op_input(op, X);
  return (Contest){*OP_PLAN(op, Window), .is_float = x->dtype == F32, .x = x->data,
                   .filter = op_input(op, FILTER)->data};
}

static Status prepare(Op* op) {
  TRY(read_window(op));
  const Window* window = OP_PLAN(op, Window);
  return op_declare_output(op, op_input(op, X)->dtype, window_output_shape(window, window->channels));
}

// The result has the dtype of x, also when the sums need a wider one.
static Status dilate(Op* op) {
  const Tensor* out = op_output(op, 0);
  const DType dtype = dtype_upcast(dtype_upcast(out->dtype, I32), op_input(op, FILTER)->dtype);
  TRY(op_convert_input(op, X, dtype));
  TRY(op_convert_input(op, FILTER, dtype));
  int32_t* maxima = out->data;
  if (dtype != out->dtype) SCRATCH(op->scratch, maxima, out->size);
  const Contest contest = contest_of(op);
  find_winners(&contest, maxima, NULL, false);
  if (dtype != out->dtype) convert(out->data, out->dtype, maxima, dtype, out->size);
  return OK;
}

static Status run(Op* op) { return run_on_long_rows(op, dilate); }

typedef struct {
  int32_t differentiated;  // the input whose gradient it is
} GradientRow;

static int32_t differentiated(const Op* op) { return ((const GradientRow*)op->kernel->row)->differentiated; }

static Status prepare_gradient(Op* op) {
  TRY(read_window(op));
  TRY(expect_output_shape(OP_PLAN(op, Window), op_input(op, DY)));
  return op_declare_output(op, F32, op_input(op, differentiated(op))->shape);
}

static Status run_gradient(Op* op) {
  Contest contest = contest_of(op);
  contest.locates_in_filter = differentiated(op) == FILTER;
  return route_to_winners(op->scratch, &contest, op_input(op, DY), op_output(op, 0));
}

#define DILATION_GRADIENT(Name, input)                                                               \
  KERNEL(Name, .inputs = {{"x", AS_F32}, {"filter", AS_F32}, {"dy", AS_F32}},                        \
         .attrs = {"strides", "pad", "dilations"}, .prepare = prepare_gradient, .run = run_gradient, \
         .row = &(const GradientRow){.differentiated = (input)})

KERNEL(Dilation2D, .inputs = {{"x", REAL}, {"filter", REAL}}, .attrs = {"strides", "pad", "dilations"},
       .prepare = prepare, .run = run)
DILATION_GRADIENT(Dilation2DBackpropFilter, FILTER)
DILATION_GRADIENT(Dilation2DBackpropInput, X)
