// How a convolution is computed. The choice rests on shapes and options alone, and never on the lines that are asked
// for.
#pragma once

#include "engines/gemm/gemm.h"
#include "kernels/conv/winograd/tiling.h"

typedef enum {
  CONV_PRODUCT,  // each patch is one row of an ordinary product
  CONV_PATCHES,  // a product that reads the patches in place, through pointers
  CONV_PLANAR,
  CONV_WINOGRAD,  // it gives way to CONV_PATCHES for a hand-made filter, for infinities, and to a full heap
  CONV_DEPTHWISE,
} ConvAlgorithm;

typedef struct {
  ConvAlgorithm algorithm;
  Gemm product;      // prepared, but without its pointers; not for CONV_PLANAR and CONV_DEPTHWISE
  bool joins_width;  // the patches take a whole row of the filter as one run, from a padded copy if need be
  Tiling tiling;     // for CONV_WINOGRAD
} ConvMethod;

typedef struct Convolution Convolution;

// It needs no pointers.
void choose_conv_method(const Convolution* conv, ConvMethod* method);

// Two methods have the same name only if they give the same bits. It stays valid until the next call.
const char* conv_method_name(const ConvMethod* method);

// The width of an image that holds the padding.
static inline int32_t padded_width(const WindowAxis* width) {
  return max_i32((width->out - 1) * width->stride + width->taps, width->pad + width->in);
}
