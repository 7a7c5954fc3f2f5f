// The kernels for the gradients of the dense and depthwise convolutions, in both data formats.
#include "convolution.h"
#include "copy_plane.h"
#include "gradient.h"
#include "kernel.h"

enum { DY, OPERAND };

typedef struct {
  Status (*compute)(Op* op, const Gradient* gradient);
  int32_t spatial_rank;
  bool depthwise;
  bool of_input;
} Row;

// tfjs-core does not hand a convolution's dimRoundingMode on to its gradients, so dy may be one longer than expected.
static void follow_rounding(const Op* op, const Shape* dy, Window* window) {
  if (window->spatial_rank != 2 || attr_get(op, "pad")->kind == ATTR_TEXT || attr_present(op, "dimRoundingMode")) {
    return;
  }
  for (int i = 0; i < 2; i++) {
    WindowAxis* axis = i == 0 ? &window->height : &window->width;
    const double reach = (double)axis->out * axis->stride + (axis->taps - 1.0) * axis->dilation + 1;
    if (dy->dims[1 + window->channels_first + i] - 1 == axis->out && reach < INT32_MAX) axis->out++;
  }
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

  const Shape* dy = &op_input(op, DY)->shape;
  follow_rounding(op, dy, window);
  const Shape expected = window_output_shape(window, gradient->out_channels);
  ENSURE(shape_equal(dy, &expected), "dy has shape %s, but the convolution's result has shape %s", shape_text(dy),
         shape_text(&expected));
  return op_declare_output(op, F32, result);
}

static Status interleave_channels(Op* op, const Tensor* planar, const float** data) {
  const int32_t* dims = planar->shape.dims;
  float* interleaved = NULL;
  SCRATCH(op, interleaved, planar->size);
  move_channels_last(interleaved, planar->data, dims[0], dims[1], planar->size / dims[0] / dims[1]);
  *data = interleaved;
  return OK;
}

static Status run(Op* op) {
  const Row* row = op->kernel->row;
  Gradient* gradient = OP_PLAN(op, Gradient);
  const Window* window = &gradient->window;
  const Tensor* dy = op_input(op, DY);
  const Tensor* operand = op_input(op, OPERAND);
  const Tensor* result = op_output(op, 0);
  if (dy->size == 0 || operand->size == 0) {
    fill_elements(result->data, &(float){0}, 4, result->size);
    return OK;
  }
  gradient->dy = dy->data;
  gradient->operand = operand->data;
  gradient->result = result->data;
  if (!window->channels_first) return row->compute(op, gradient);

  TRY(interleave_channels(op, dy, &gradient->dy));
  if (!row->of_input) {
    TRY(interleave_channels(op, operand, &gradient->operand));
    return row->compute(op, gradient);
  }
  SCRATCH(op, gradient->result, result->size);
  TRY(row->compute(op, gradient));
  // NOLINTNEXTLINE(readability-suspicious-call-argument): swapped, it moves the channels back
  move_channels_last(result->data, gradient->result, window->batch, window_in_pixels(window), window->channels);
  return OK;
}

#define GRADIENT(Name, operand, row_value, ...)                                                         \
  KERNEL(Name, .inputs = {{"dy", AS_F32}, {operand, AS_F32}}, .attrs = {"strides", "pad", __VA_ARGS__}, \
         .prepare = prepare, .run = run, .row = &(row_value))

static const Row FILTER_2D = {filter_gradient, .spatial_rank = 2};
static const Row FILTER_3D = {filter_gradient, .spatial_rank = 3};
static const Row FILTER_DEPTHWISE = {depthwise_filter_gradient, .spatial_rank = 2, .depthwise = true};
static const Row INPUT_2D = {input_gradient, .spatial_rank = 2, .of_input = true};
static const Row INPUT_3D = {input_gradient, .spatial_rank = 3, .of_input = true};
static const Row INPUT_DEPTHWISE = {depthwise_input_gradient, .spatial_rank = 2, .depthwise = true, .of_input = true};

GRADIENT(Conv2DBackpropFilter, "x", FILTER_2D, "filterShape", "dataFormat", "dimRoundingMode")
GRADIENT(Conv2DBackpropInput, "filter", INPUT_2D, "inputShape", "dataFormat", "dimRoundingMode")
GRADIENT(Conv3DBackpropFilterV2, "x", FILTER_3D, "filterShape")
GRADIENT(Conv3DBackpropInputV2, "filter", INPUT_3D, "inputShape")
GRADIENT(DepthwiseConv2dNativeBackpropFilter, "x", FILTER_DEPTHWISE, "filterShape", "dilations", "dimRoundingMode")
GRADIENT(DepthwiseConv2dNativeBackpropInput, "filter", INPUT_DEPTHWISE, "inputShape", "dilations", "dimRoundingMode")
