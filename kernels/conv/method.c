#include "kernels/conv/method.h"

#include <stdio.h>

#include "kernels/conv/convolution.h"
#include "kernels/conv/planar.h"
#include "kernels/conv/winograd/cost.h"

// With fewer channels than this, the start of each tap's loop costs more than a padded copy of the input does.
#define FEW_CHANNELS 16

static bool is_pointwise(const WindowAxis* axis) { return axis->taps == 1 && (axis->stride == 1 || axis->out == 1); }

static bool joins_width(const Window* w, int32_t groups) {
  if (w->width.taps == 1 || w->width.dilation > 1 || groups > 1) return false;
  const int32_t width = padded_width(&w->width);
  return width == w->width.in || (w->channels < FEW_CHANNELS && width / 4 <= w->width.in);
}

static Gemm as_product(const Convolution* conv, int32_t groups) {
  const Window* w = &conv->window;
  const Span lines = span_or_all(conv->lines, w->batch * w->depth.out * w->height.out);
  return (Gemm){
      .batches = 1,
      .rows = w->batch * window_out_pixels(w),
      .depth = window_taps(w) * (w->channels / groups),
      .columns = conv->out_channels / groups,
      .a = {.count = 1},
      .b = {.count = groups,
            .is_tensor = true,
            .stride = conv->out_channels,
            .step = groups > 1 ? conv->out_channels / groups : 0,
            .reversed_taps = conv->filter_is_reversed ? window_taps(w) : 0},
      .out_stride = conv->out_stride ? conv->out_stride : conv->out_channels,
      .options = conv->options,
      .band = {lines.begin * w->width.out, lines.end * w->width.out},
  };
}

static ConvAlgorithm choose_algorithm(const Convolution* conv, int32_t groups, Tiling* tiling) {
  const Window* w = &conv->window;
  // Groups of one input channel are a depthwise convolution, whose filter lies the same way.
  if (conv->is_depthwise || (groups > 1 && groups == w->channels)) return CONV_DEPTHWISE;
  if (window_is_empty(w)) return CONV_PRODUCT;
  if (groups > 1) return CONV_PATCHES;
  const bool is_product = window_out_pixels(w) == 1 || window_on_all_axes(w, is_pointwise);
  if (is_product && !conv->filter_is_reversed) return CONV_PRODUCT;
  if (suits_planar(conv)) return CONV_PLANAR;
  return conv->options & OPTION_WINOGRAD && choose_tiling(conv, tiling) ? CONV_WINOGRAD : CONV_PATCHES;
}

void choose_conv_method(const Convolution* conv, ConvMethod* method) {
  const Window* w = &conv->window;
  const int32_t groups = window_is_empty(w) ? 1 : max_i32(1, conv->groups);
  method->algorithm = choose_algorithm(conv, groups, &method->tiling);
  if (method->algorithm == CONV_DEPTHWISE || method->algorithm == CONV_PLANAR) return;
  method->product = as_product(conv, groups);
  if (window_is_empty(w)) method->product.depth = 0;
  method->joins_width = joins_width(w, groups);
  if (method->algorithm != CONV_PRODUCT)
    method->product.taps = window_taps(w) / (method->joins_width ? w->width.taps : 1);
  gemm_prepare(&method->product);
}

const char* conv_method_name(const ConvMethod* method) {
  static char name[160];
  if (method->algorithm == CONV_DEPTHWISE) return "depthwise";
  if (method->algorithm == CONV_PLANAR) return "planar";
  const char* product = gemm_method_name(&method->product.method);
  if (method->algorithm == CONV_PRODUCT) return product;
  int length = 0;
  if (method->algorithm == CONV_WINOGRAD) {
    const Tiling* tiling = &method->tiling;
    length = snprintf(name, sizeof name, "winograd F(%dx%d, %dx%d), or ", tiling->down->outputs,
                      tiling->across->outputs, tiling->down->taps, tiling->across->taps);
  }
  (void)snprintf(name + length, sizeof name - length, "patches in %s", product);
  return name;
}
