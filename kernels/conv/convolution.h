// The forward convolutions, on which the kernels of this folder are built. All data has its channels last.
#pragma once

#include "base/options.h"
#include "base/scratch.h"
#include "engines/gemm/epilogue.h"
#include "engines/window.h"
#include "kernels/conv/method.h"

struct Convolution {
  Window window;  // its `channels_first` is ignored here, and `pad` is not negative
  const float* x;
  // [taps, in channels, out channels], or [taps, out channels] for a depthwise one. It is the start of an input's
  // data or of scratch, so that the weight cache may be asked.
  const float* filter;
  bool filter_is_reversed;  // its last tap comes first, and a dense one is [taps, out channels, in channels]
  int32_t out_channels;
  bool is_depthwise;  // 2-D, and output channel c reads input channel c / (out_channels / window.channels)
  // A dense convolution may divide both kinds of channel into groups, each a convolution of its own. The filter then
  // has the input channels of one group. 0 means 1.
  int32_t groups;
  uint32_t options;
  const Epilogue* epilogue;
  float* out;  // not empty
  // Between the pixels of `out`, for any algorithm but CONV_DEPTHWISE; 0 means that they are adjacent.
  int32_t out_stride;
  // The lines of `out` to compute, counted through all images and planes; see span_or_all. No other line is written,
  // and a result's bits do not depend on the span. A depthwise or 1 x 1 convolution reads only the
  // lines of `x` under its windows, so the others need not exist.
  Span lines;
};

Status convolve(Scratch* scratch, const Convolution* conv, const ConvMethod* method);

// Two of its algorithms, for those who need no choice. The first takes the lines of `conv`, and not those of `method`.
Status convolve_patches(Scratch* scratch, const Convolution* conv, const ConvMethod* method);
Status convolve_depthwise(Scratch* scratch, const Convolution* conv);

// Points *x at a copy of the image in which each channel is repeated, so that it has `channels` of them.
Status repeat_channels(Scratch* scratch, const Window* window, int32_t channels, const float** x);

// Copies [batch, channels, pixels] to [batch, pixels, channels]; with the two swapped, it copies back.
void move_channels_last(float* to, const float* from, int32_t batch, int32_t channels, int32_t pixels);
