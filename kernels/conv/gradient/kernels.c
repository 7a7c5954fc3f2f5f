// The kernels for the gradients of the dense and depthwise convolutions, in both data formats.
#include "engines/copy/copy.h"
#include "kernels/common/window_attrs.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/gradient/gradient.h"
#include "runtime/kernel.h"

enum { DY, OPERAND };

typedef struct {
  Status (*compute)(Scratch* scratch, const Gradient* gradient);
  int32_t spatial_rank;
  bool depthwise;
  bool of_input;
  bool crops_dy;  // tfjs-core's specs have a transposed convolution ignore what dy has too much
} Row;

// Whether dy has the expected shape but for longer spatial axes.
static bool is_larger_image(const Shape* dy, const Shape* expected, bool channels_first) {
  const int32_t channel_axis = channels_first ? 1 : dy->rank - 1;
  for (int32_t axis = 0; axis < dy->rank; axis++) {
    const int32_t surplus = dy->dims[axis] - expected->dims[axis];
    if (surplus < 0 || (surplus > 0 && (axis == 0 || axis == channel_axis))) return false;
  }
  return true;
}

static Status prepare(Op* op) {
  const Row* row = op->kernel->row;
  const int32_t rank = row->spatial_rank + 2;
  Gradient* gradient = OP_PLAN(op, Gradient);
  Window* window = &gradient->window;
  const char* shape_name = row->of_input ? "inputShape" : "filterShape";
  Shape result;
  TRY(attr_shape(op, shape_name, &result));
  ENSURE(result.rank == rank, "%s must have %d numbers, but has %d", shape_name, rank, result.rank);
  TRY(op_expect_rank(op, DY, rank));
  TRY(op_expect_rank(op, OPERAND, rank));

  const Shape* operand = &op_input(op, OPERAND)->shape;
  const int32_t* filter = row->of_input ? operand->dims : result.dims;
  TRY(window_from_attrs(op, row->of_input ? &result : operand, row->spatial_rank, filter, window));
  ENSURE(filter[rank - 2] == window->channels, "the filter has %d input channels, but the input has %d",
         filter[rank - 2], window->channels);
  const int64_t out_channels = (int64_t)filter[rank - 1] * (row->depthwise ? window->channels : 1);
  ENSURE(out_channels <= INT32_MAX, "the filter is too large: it gives %lld channels", out_channels);
  gradient->out_channels = (int32_t)out_channels;
  gradient->options = op->options;

  const Shape* dy = &op_input(op, DY)->shape;
  window_follow_rounding(op, dy, window);
  const Shape expected = window_output_shape(window, gradient->out_channels);
  ENSURE(shape_equal(dy, &expected) || (row->crops_dy && is_larger_image(dy, &expected, window->channels_first)),
         "dy has shape %s, but the convolution's result has shape %s", shape_text(dy), shape_text(&expected));
  return op_declare_output(op, F32, result);
}

// Points *data at the corner `part` of an image, with its channels last.
static Status read_image(Op* op, const Tensor* image, const Shape* part, bool channels_first, const float** data) {
  *data = image->data;
  if (!channels_first && shape_equal(part, &image->shape)) return OK;
  View view = view_of(image);
  for (int32_t axis = 0; axis < part->rank; axis++) view.dims[axis] = part->dims[axis];
  if (channels_first) view = view_permuted(&view, (int32_t[]){0, 2, 3, 1});
  float* copy = NULL;
  SCRATCH(op->scratch, copy, shape_product(part, 0, part->rank));
  copy_view_out(copy, &view);
  *data = copy;
  return OK;
}

static Status run(Op* op) {
  const Row* row = op->kernel->row;
  Gradient* gradient = OP_PLAN(op, Gradient);
  const Window* window = &gradient->window;
  const Tensor* operand = op_input(op, OPERAND);
  const Tensor* result = op_output(op, 0);
  const Shape dy = window_output_shape(window, gradient->out_channels);
  if (shape_product(&dy, 0, dy.rank) == 0 || operand->size == 0) {
    zero_tensor(result);
    return OK;
  }
  TRY(read_image(op, op_input(op, DY), &dy, window->channels_first, &gradient->dy));
  TRY(read_image(op, operand, &operand->shape, window->channels_first && !row->of_input, &gradient->operand));
  gradient->result = result->data;
  if (!window->channels_first || !row->of_input) return row->compute(op->scratch, gradient);

  SCRATCH(op->scratch, gradient->result, result->size);
  TRY(row->compute(op->scratch, gradient));
  // NOLINTNEXTLINE(readability-suspicious-call-argument): swapped, it moves the channels back
  move_channels_last(result->data, gradient->result, window->batch, window_in_pixels(window), window->channels);
  return OK;
}

#define GRADIENT(Name, operand, row_value, ...)                                                                      \
  KERNEL(Name, .inputs = {{"dy", AS_F32}, {operand, AS_F32}}, .attrs = {"strides", "pad", "dilations", __VA_ARGS__}, \
         .prepare = prepare, .run = run, .row = &(row_value))

static const Row FILTER_2D = {filter_gradient, .spatial_rank = 2};
static const Row FILTER_3D = {filter_gradient, .spatial_rank = 3};
static const Row FILTER_DEPTHWISE = {depthwise_filter_gradient, .spatial_rank = 2, .depthwise = true};
static const Row INPUT_2D = {input_gradient, .spatial_rank = 2, .of_input = true, .crops_dy = true};
static const Row INPUT_3D = {input_gradient, .spatial_rank = 3, .of_input = true, .crops_dy = true};
static const Row INPUT_DEPTHWISE = {depthwise_input_gradient, .spatial_rank = 2, .depthwise = true, .of_input = true};

GRADIENT(Conv2DBackpropFilter, "x", FILTER_2D, "filterShape", "dataFormat", "dimRoundingMode")
GRADIENT(Conv2DBackpropInput, "filter", INPUT_2D, "inputShape", "dataFormat", "dimRoundingMode")
GRADIENT(Conv3DBackpropFilterV2, "x", FILTER_3D, "filterShape")
GRADIENT(Conv3DBackpropInputV2, "filter", INPUT_3D, "inputShape")
GRADIENT(DepthwiseConv2dNativeBackpropFilter, "x", FILTER_DEPTHWISE, "filterShape", "dataFormat", "dimRoundingMode")
GRADIENT(DepthwiseConv2dNativeBackpropInput, "filter", INPUT_DEPTHWISE, "inputShape", "dataFormat", "dimRoundingMode")
