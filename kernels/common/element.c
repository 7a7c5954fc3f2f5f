#include "kernels/common/element.h"

#include "runtime/attr.h"

Element element_of(double number, DType dtype) {
  Element element = {0};
  if (dtype == BOOL) {
    element.flag = number != 0;
  } else if (dtype == I32) {
    const double whole = __builtin_trunc(number);
    const double wrapped = whole - 0x1p32 * __builtin_floor(whole * 0x1p-32);
    element.i32 = __builtin_isfinite(number) ? (int32_t)(uint32_t)wrapped : 0;
  } else if (dtype != STRING) {
    element.f32[0] = (float)number;
  }
  return element;
}

Status attr_element_or(const Op* op, const char* name, DType dtype, double fallback, Element* element) {
  if (dtype == STRING && attr_is_text(attr_get(op, name))) {
    element->i32 = attr_string_handle(op, name);
    return OK;
  }
  double number = dtype == STRING ? 0 : fallback;
  TRY(attr_number_or(op, name, &number));
  // The ops pass 0 by default, whatever the dtype.
  ENSURE(dtype != STRING || number == 0, "%s must be a string, but is %s", name, number_text(number));
  *element = element_of(number, dtype);
  return OK;
}
