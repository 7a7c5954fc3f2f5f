// What a program may do with convolutions.
#include "program/rules.h"

#include "kernels/common/element.h"
#include "kernels/conv/forward.h"

// Winograd's algorithm does about this part of the multiplications, with four times the weights.
#define WINOGRAD_WORK 0.4F
#define WINOGRAD_PIXELS_PER_READING (4 * ROWS_PER_READING)

static bool pads_image_with_zeros(const Op* pad, int32_t amounts[8]) {
  Element constant = {0};
  return pad && op_input(pad, 0)->dtype == F32 && op_input(pad, 0)->size > 0 &&
         attr_tuple(pad, "paddings", 0, 8, amounts) == OK && !(amounts[0] | amounts[1] | amounts[6] | amounts[7]) &&
         attr_element_or(pad, "constantValue", F32, 0, &constant) == OK && constant.i32 == 0;
}

// Adds a window's own padding to the amounts before and after an axis.
static void add_own_padding(const WindowAxis* axis, int32_t amounts[2]) {
  amounts[0] += axis->pad;
  amounts[1] += max_i32(0, window_origin(axis, axis->out - 1) + (int32_t)window_extent(axis) - axis->in);
}

// A convolution pads with zeros itself, so a pad before it need not run.
static bool absorb_pad(Node* conv) {
  const Node* pad = sole_producer(conv, 0, "PadV2");
  int32_t amounts[8];
  const Op* op = pad && pads_image_with_zeros(node_prepare(pad), amounts) ? node_prepare(conv) : NULL;
  const Window* window = op ? &OP_PLAN(op, const ConvPlan)->conv.window : NULL;
  if (!window || window->channels_first) return false;
  add_own_padding(&window->height, amounts + 2);
  add_own_padding(&window->width, amounts + 4);
  return absorb_producer(conv, 0, "pad", amounts, 8);
}

static void cut_into_lines(Op* op, Rows* rows) {
  const ConvPlan* plan = OP_PLAN(op, const ConvPlan);
  const Window* w = &plan->conv.window;
  if (w->channels_first || plan->ending.is_separate) return;
  const bool is_depthwise = plan->method.algorithm == CONV_DEPTHWISE;
  const bool is_winograd = plan->method.algorithm == CONV_WINOGRAD;
  const bool is_local = is_depthwise || window_taps(w) == 1;
  const float weights = (float)op_input(op, 1)->size;
  const int32_t least_pixels = rows_to_repay(weights, is_winograd ? WINOGRAD_PIXELS_PER_READING : ROWS_PER_READING);
  *rows = (Rows){
      .length = w->width.out * plan->conv.out_channels,
      .multiple = is_winograd ? plan->method.tiling.down->outputs
                  : is_local  ? 1
                              : 4,
      .least = divide_up(least_pixels, w->width.out),
      .cycles = (float)w->width.out * weights * (is_winograd ? WINOGRAD_WORK : 1) / (is_depthwise ? 3 : 7),
      .input_length = is_local ? w->width.in * w->channels : 0,
      .axis = w->height,
      .obeys_band = true,
      .obeys_steps = true,
      .obeys_out_stride = !is_depthwise,
  };
}

RULE(Conv2D, absorb_pad)
RULE(DepthwiseConv2dNative, absorb_pad)
RULE(FusedConv2D, absorb_pad)
RULE(FusedDepthwiseConv2D, absorb_pad)

ROWS(Conv2D, cut_into_lines)
ROWS(DepthwiseConv2dNative, cut_into_lines)
ROWS(FusedConv2D, cut_into_lines)
ROWS(FusedDepthwiseConv2D, cut_into_lines)
