// What a program may do with convolutions.
#include "program/rules.h"

#include "kernels/common/bias_activation.h"
#include "kernels/common/element.h"
#include "kernels/common/window_attrs.h"

static bool read_window(const Op* op, Window* window) {
  return op && window_from_attrs(op, &op_input(op, 0)->shape, 2, op_input(op, 1)->shape.dims, window) == OK &&
         !window->channels_first;
}

static bool pads_image_with_zeros(const Op* pad, int32_t amounts[8]) {
  Element constant = {0};
  return pad && op_input(pad, 0)->dtype == F32 && op_input(pad, 0)->size > 0 &&
         attr_tuple(pad, "paddings", 0, 8, amounts) == OK && !(amounts[0] | amounts[1] | amounts[6] | amounts[7]) &&
         attr_element_or(pad, "constantValue", F32, 0, &constant) == OK && constant.i32 == 0;
}

// Whether the window slides and all its taps lie inside. One that stays, or has one tap, is computed in another way.
static bool slides_inside(const Window* w) {
  const Span lines = window_interior(&w->height);
  const Span columns = window_interior(&w->width);
  return window_taps(w) > 1 && window_out_pixels(w) > 1 && lines.end - lines.begin == w->height.out &&
         columns.end - columns.begin == w->width.out;
}

// A convolution pads with zeros itself, so a pad before it need not run.
static bool absorb_pad(Node* conv) {
  const Node* pad = sole_producer(conv, 0, "PadV2");
  int32_t amounts[8];
  Window window;
  if (!pad || !pads_image_with_zeros(node_prepare(pad), amounts)) return false;
  if (!read_window(node_prepare(conv), &window) || !slides_inside(&window)) return false;
  conv->padding_is_data = true;
  return set_attr(conv, "pad", amounts, 8) && bypass(conv, 0);
}

static void cut_into_lines(Op* op, Rows* rows, bool depthwise) {
  Window w;
  BiasActivation ending;
  if (!read_window(op, &w) || bias_activation_prepare(op, 3, &ending) != OK || ending.second_pass) return;
  const int32_t channels = op_output(op, 0)->shape.dims[3];
  const bool is_local = depthwise || window_taps(&w) == 1;
  *rows = (Rows){
      .length = w.width.out * channels,
      // Winograd's tiles are up to four lines high.
      .multiple = is_local ? 1 : 4,
      .cycles = (float)w.width.out * (float)op_input(op, 1)->size / (depthwise ? 3 : 7),
      .input_length = is_local ? w.width.in * w.channels : 0,
      .axis = w.height,
      .obeys_band = true,
      .obeys_steps = true,
      .obeys_out_stride = !depthwise,
  };
}

static void dense_lines(Op* op, Rows* rows) { cut_into_lines(op, rows, false); }
static void depthwise_lines(Op* op, Rows* rows) { cut_into_lines(op, rows, true); }

RULE(Conv2D, absorb_pad)
RULE(DepthwiseConv2dNative, absorb_pad)
RULE(FusedConv2D, absorb_pad)
RULE(FusedDepthwiseConv2D, absorb_pad)

ROWS(Conv2D, dense_lines)
ROWS(DepthwiseConv2dNative, depthwise_lines)
ROWS(FusedConv2D, dense_lines)
ROWS(FusedDepthwiseConv2D, depthwise_lines)
