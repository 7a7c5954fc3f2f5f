#include "base/tensor.h"

#include <stdio.h>

EXPORT(dtype_name) const char* dtype_name(DType dtype) {
  static const char* const NAMES[] = {"float32", "int32", "bool", "complex64", "string"};
  return dtype == ABSENT ? "none" : NAMES[__builtin_ctz(dtype)];
}

DType dtype_upcast(DType a, DType b) {
  const unsigned both = a | b;
  if (both & STRING) return STRING;
  if (both & C64) return C64;
  return both & F32 ? F32 : both & I32 ? I32 : BOOL;
}

int32_t shape_product(const Shape* shape, int32_t begin, int32_t end) {
  int64_t product = 1;
  for (int32_t axis = begin; axis < end; axis++) {
    product *= shape->dims[axis];
    if (product > INT32_MAX) product = INT32_MAX;
  }
  return (int32_t)product;
}

Status shape_append(Shape* shape, int64_t length) {
  ENSURE(shape->rank < MAX_RANK, "the result's rank is above the limit of %d", MAX_RANK);
  ENSURE(length >= 0, "the result would have an axis of negative length %lld", length);
  ENSURE(length <= INT32_MAX, "the result is too large: an axis would have length %lld", length);
  shape->dims[shape->rank++] = (int32_t)length;
  return OK;
}

Status shape_extend(Shape* shape, const Shape* from, int32_t begin, int32_t end) {
  for (int32_t axis = begin; axis < end; axis++) TRY(shape_append(shape, from->dims[axis]));
  return OK;
}

bool shape_equal(const Shape* a, const Shape* b) {
  if (a->rank != b->rank) return false;
  for (int32_t axis = 0; axis < a->rank; axis++) {
    if (a->dims[axis] != b->dims[axis]) return false;
  }
  return true;
}

const char* shape_text(const Shape* shape) {
  enum { TEXTS = 4, LENGTH = 12 * MAX_RANK + 3 };
  static char texts[TEXTS][LENGTH];
  static unsigned next;
  char* text = texts[next++ % TEXTS];
  int length = snprintf(text, LENGTH, "[");
  for (int32_t axis = 0; axis < shape->rank; axis++) {
    length += snprintf(text + length, LENGTH - length, axis ? ",%d" : "%d", shape->dims[axis]);
  }
  (void)snprintf(text + length, LENGTH - length, "]");
  return text;
}
