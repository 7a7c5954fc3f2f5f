// Reads an op's attributes, by the names that its kernel lists. Each reader validates, and names the attribute
// in its error. Booleans are 0 and 1, and nested lists arrive flattened.
//
// They take what JavaScript's arithmetic makes work on other backends: a number as text, null for 0 in a list or where
// a number is asked for, and a whole number that is a rounding error off. Elsewhere null is absent.
#pragma once

#include "runtime/op.h"

// An attribute that the kernel does not list is absent, so that kernels can share a reader.
const Attr* attr_get(const Op* op, const char* name);

static inline bool attr_present(const Op* op, const char* name) { return attr_get(op, name)->kind != ATTR_ABSENT; }

static inline bool attr_is_text(const Attr* attr) { return attr->kind == ATTR_TEXT || attr->given == GIVEN_AS_TEXT; }

// As JavaScript's `if` takes it.
bool attr_flag(const Op* op, const char* name);

// The `_or` readers leave *value as it is when the attribute is absent. The others refuse that.
Status attr_number(const Op* op, const char* name, double* value);
Status attr_number_or(const Op* op, const char* name, double* value);
Status attr_float(const Op* op, const char* name, float* value);
Status attr_float_or(const Op* op, const char* name, float* value);

// The nearest whole number if `number` is a rounding error away from it, and else `number`.
double snap_to_whole(double number);

// A whole number from `least` to INT32_MAX.
Status attr_int(const Op* op, const char* name, int32_t least, int32_t* value);
Status attr_int_or(const Op* op, const char* name, int32_t least, int32_t* value);

// Up to `capacity` whole numbers, each at least `least`. A single number counts as a list of one.
Status attr_ints(const Op* op, const char* name, int32_t least, int32_t capacity, int32_t* values, int32_t* count);

// Exactly `count` whole numbers. A single number is repeated.
Status attr_tuple(const Op* op, const char* name, int32_t least, int32_t count, int32_t* values);

Status attr_shape(const Op* op, const char* name, Shape* shape);

// An axis in [-rank, rank), made non-negative. When absent, *axis is the default, and is checked likewise.
Status attr_axis_or(const Op* op, const char* name, int32_t rank, int32_t* axis);

// A set of axes as a bit mask. All of them when absent.
Status attr_axes(const Op* op, const char* name, int32_t rank, uint32_t* mask);

// The position of the text among `choices`, which are separated by spaces.
Status attr_choice_or(const Op* op, const char* name, const char* choices, int32_t* position);

Status attr_dtype_or(const Op* op, const char* name, DType* dtype);

// A list of strings arrives as one text, joined by spaces.
Status attr_text(const Op* op, const char* name, const char** text);

// The handle under which a text attribute can be written into a STRING output.
int32_t attr_string_handle(const Op* op, const char* name);
