// The forward convolution kernels: dense and depthwise, plain and fused, in both data formats.
#include "kernels/conv/forward.h"

#include "kernels/common/window_attrs.h"
#include "runtime/kernel.h"

typedef struct {
  int32_t spatial_rank;
  bool depthwise;
} Row;

// The filter has the input channels of one group, and the output channels of all.
static Status read_groups(Op* op, int32_t in_channels, int32_t out_channels, Convolution* conv) {
  const int32_t channels = conv->window.channels;
  conv->groups = 1;
  TRY(attr_int_or(op, "groups", 1, &conv->groups));
  if (conv->groups == 1) {
    ENSURE(in_channels == channels, "the filter has %d input channels, but x has %d", in_channels, channels);
    return OK;
  }
  ENSURE((int64_t)in_channels * conv->groups == channels,
         "the filter has %d input channels for each of %d groups, but x has %d", in_channels, conv->groups, channels);
  ENSURE(out_channels % conv->groups == 0, "the filter's %d output channels do not divide into %d groups", out_channels,
         conv->groups);
  return OK;
}

static Status prepare(Op* op) {
  const Row* row = op->kernel->row;
  ConvPlan* plan = OP_PLAN(op, ConvPlan);
  plan->conv = (Convolution){
      .options = op->options, .out_stride = op->out_stride, .lines = op->band, .is_depthwise = row->depthwise};
  Window* window = &plan->conv.window;
  const int32_t* filter = op_input(op, 1)->shape.dims;
  TRY(op_expect_rank(op, 1, row->spatial_rank + 2));
  TRY(window_from_attrs(op, &op_input(op, 0)->shape, row->spatial_rank, filter, window));
  const int32_t in_channels = filter[row->spatial_rank];
  TRY(read_groups(op, in_channels, filter[row->spatial_rank + 1], &plan->conv));
  const int64_t out_channels = (int64_t)filter[row->spatial_rank + 1] * (row->depthwise ? in_channels : 1);
  ENSURE(out_channels <= INT32_MAX, "the result is too large: it would have %lld channels", out_channels);
  plan->conv.out_channels = (int32_t)out_channels;
  TRY(op_declare_output(op, F32, window_output_shape(window, plan->conv.out_channels)));
  if (op_output(op, 0)->size > 0) choose_conv_method(&plan->conv, &plan->method);
  return bias_activation_prepare(op, window->channels_first ? 1 : row->spatial_rank + 1, &plan->ending);
}

static const char* name_method(const Op* op) { return conv_method_name(&OP_PLAN(op, const ConvPlan)->method); }

static Status run(Op* op) {
  ConvPlan* plan = OP_PLAN(op, ConvPlan);
  Convolution* conv = &plan->conv;
  const Window* window = &conv->window;
  const Tensor* x = op_input(op, 0);
  const Tensor* out = op_output(op, 0);
  Epilogue epilogue;
  conv->x = x->data;
  conv->filter = op_input(op, 1)->data;
  conv->epilogue = &epilogue;
  conv->out = out->data;
  if (window->channels_first) {
    float* interleaved = NULL;
    SCRATCH(op->scratch, interleaved, x->size);
    SCRATCH(op->scratch, conv->out, out->size);
    if (x->size > 0)
      move_channels_last(interleaved, x->data, window->batch, window->channels, window_in_pixels(window));
    conv->x = interleaved;
  }
  TRY(bias_activation_epilogue(op, &plan->ending, conv->out, &epilogue));
  TRY(convolve(op->scratch, conv, &plan->method));
  if (window->channels_first) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): swapped, it moves the channels back
    move_channels_last(out->data, conv->out, window->batch, window_out_pixels(window), conv->out_channels);
  }
  bias_activation_finish(op, &plan->ending);
  return OK;
}

#define INPUTS \
  {"x", AS_F32}, { "filter", AS_F32 }
#define ATTRS "strides", "pad", "dataFormat", "dilations", "dimRoundingMode"
#define ROW(...) \
  .prepare = prepare, .run = run, .name_method = name_method, .never_fails = true, .row = &(const Row) { __VA_ARGS__ }

KERNEL(Conv2D, .inputs = {INPUTS}, .attrs = {ATTRS, "groups"}, ROW(.spatial_rank = 2))
KERNEL(Conv3D, .inputs = {INPUTS}, .attrs = {ATTRS}, ROW(.spatial_rank = 3))
KERNEL(DepthwiseConv2dNative, .inputs = {INPUTS}, .attrs = {ATTRS}, ROW(.spatial_rank = 2, .depthwise = true))
KERNEL(FusedConv2D, .inputs = {INPUTS, FUSED_INPUTS(AS_F32)}, .attrs = {ATTRS, FUSED_ATTRS, "groups"},
       ROW(.spatial_rank = 2))
KERNEL(FusedDepthwiseConv2D, .inputs = {INPUTS, FUSED_INPUTS(AS_F32)}, .attrs = {ATTRS, FUSED_ATTRS},
       ROW(.spatial_rank = 2, .depthwise = true))
