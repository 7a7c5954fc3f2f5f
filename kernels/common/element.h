// One value of any dtype, as the bytes that a tensor holds.
#pragma once

#include "runtime/op.h"

// Only the dtype's width of it is used.
typedef union {
  float f32[2];
  int32_t i32;
  uint8_t flag;
} Element;

// Converts as tf.scalar does: int32 truncates and wraps, with 0 for NaN and the infinities.
Element element_of(double number, DType dtype);

// Reads a number, or a text for STRING. When the attribute is absent, it is `fallback`, or the empty string.
Status attr_element_or(const Op* op, const char* name, DType dtype, double fallback, Element* element);
