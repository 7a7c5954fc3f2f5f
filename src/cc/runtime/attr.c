#include "runtime/attr.h"

#include <string.h>

const Attr* attr_get(const Op* op, const char* name) {
  static const Attr absent = {.kind = ATTR_ABSENT};
  const char* const* names = op->kernel->attrs;
  // The linker merges equal literals, so the first loop nearly always finds it.
  for (int i = 0; i < MAX_ATTRS && names[i]; i++) {
    if (names[i] == name) return &op->attrs[i];
  }
  for (int i = 0; i < MAX_ATTRS && names[i]; i++) {
    if (strcmp(names[i], name) == 0) return &op->attrs[i];
  }
  return &absent;
}

static Status require(const Op* op, const char* name) {
  ENSURE(attr_present(op, name), "the attribute %s is missing", name);
  return OK;
}

bool attr_flag(const Op* op, const char* name) {
  const Attr* attr = attr_get(op, name);
  if (attr->kind == ATTR_NUMBER && !attr_is_text(attr)) return __builtin_fabs(*(const double*)attr->values) > 0;
  return attr->kind == ATTR_LIST || attr->count > 0;
}

Status attr_number_or(const Op* op, const char* name, double* value) {
  const Attr* attr = attr_get(op, name);
  if (attr->given == GIVEN_AS_NULL) *value = 0;
  if (attr->kind == ATTR_ABSENT) return OK;
  ENSURE(attr->kind != ATTR_TEXT && attr->count == 1, "%s must be one number", name);
  *value = *(const double*)attr->values;
  return OK;
}

Status attr_number(const Op* op, const char* name, double* value) {
  if (attr_get(op, name)->given != GIVEN_AS_NULL) TRY(require(op, name));
  return attr_number_or(op, name, value);
}

Status attr_float_or(const Op* op, const char* name, float* value) {
  double number = *value;
  TRY(attr_number_or(op, name, &number));
  *value = (float)number;
  return OK;
}

Status attr_float(const Op* op, const char* name, float* value) {
  double number = 0;
  TRY(attr_number(op, name, &number));
  *value = (float)number;
  return OK;
}

double snap_to_whole(double number) {
  const double whole = __builtin_nearbyint(number);
  // Up to two roundings of a float32, since sizes are often computed from a tensor's values.
  const double slack = __builtin_fmin(0x1p-22 * __builtin_fmax(1, __builtin_fabs(whole)), 1e-3);
  return __builtin_fabs(number - whole) <= slack ? whole : number;
}

static Status to_int(const char* name, double number, int32_t least, int32_t* value) {
  number = snap_to_whole(number);
  ENSURE(number == __builtin_floor(number), "%s must hold whole numbers, but has %s", name, number_text(number));
  ENSURE(number >= least, "%s must be at least %d, but has %s", name, least, number_text(number));
  ENSURE(number <= INT32_MAX, "%s is too large: %s", name, number_text(number));
  *value = (int32_t)number;
  return OK;
}

Status attr_int(const Op* op, const char* name, int32_t least, int32_t* value) {
  double number = 0;
  TRY(attr_number(op, name, &number));
  return to_int(name, number, least, value);
}

Status attr_int_or(const Op* op, const char* name, int32_t least, int32_t* value) {
  return attr_present(op, name) ? attr_int(op, name, least, value) : OK;
}

Status attr_ints(const Op* op, const char* name, int32_t least, int32_t capacity, int32_t* values, int32_t* count) {
  TRY(require(op, name));
  const Attr* attr = attr_get(op, name);
  ENSURE(attr->kind != ATTR_TEXT, "%s must hold numbers, but is '%s'", name, (const char*)attr->values);
  ENSURE(attr->count <= capacity, "%s has %d numbers, above the limit of %d", name, attr->count, capacity);
  for (int32_t i = 0; i < attr->count; i++) TRY(to_int(name, ((const double*)attr->values)[i], least, &values[i]));
  *count = attr->count;
  return OK;
}

Status attr_tuple(const Op* op, const char* name, int32_t least, int32_t count, int32_t* values) {
  const Attr* attr = attr_get(op, name);
  if (attr->kind == ATTR_NUMBER) {
    for (int32_t i = 0; i < count; i++) TRY(attr_int(op, name, least, &values[i]));
    return OK;
  }
  ENSURE(attr->kind != ATTR_LIST || attr->count == count, "%s must have %d numbers, but has %d", name, count,
         attr->count);
  return attr_ints(op, name, least, count, values, &count);
}

Status attr_shape(const Op* op, const char* name, Shape* shape) {
  ENSURE(attr_get(op, name)->count <= MAX_RANK, "the rank of %s is above the limit of %d", name, MAX_RANK);
  return attr_ints(op, name, 0, MAX_RANK, shape->dims, &shape->rank);
}

static Status normalize_axis(const char* name, int32_t rank, int32_t* axis) {
  ENSURE(*axis >= -rank && *axis < rank, "%s must be in [%d, %d), but has %d", name, -rank, rank, *axis);
  if (*axis < 0) *axis += rank;
  return OK;
}

Status attr_axis_or(const Op* op, const char* name, int32_t rank, int32_t* axis) {
  TRY(attr_int_or(op, name, INT32_MIN, axis));
  return normalize_axis(name, rank, axis);
}

Status attr_axes(const Op* op, const char* name, int32_t rank, uint32_t* mask) {
  *mask = (1U << rank) - 1;
  if (!attr_present(op, name)) return OK;
  int32_t axes[2 * MAX_RANK];
  int32_t count = 0;
  TRY(attr_ints(op, name, INT32_MIN, 2 * MAX_RANK, axes, &count));
  *mask = 0;
  for (int32_t i = 0; i < count; i++) {
    TRY(normalize_axis(name, rank, &axes[i]));
    *mask |= 1U << axes[i];
  }
  return OK;
}

Status attr_text(const Op* op, const char* name, const char** text) {
  TRY(require(op, name));
  const Attr* attr = attr_get(op, name);
  ENSURE(attr->kind == ATTR_TEXT, attr_is_text(attr) ? "%s must be a word" : "%s must be a string", name);
  *text = attr->values;
  return OK;
}

Status attr_choice_or(const Op* op, const char* name, const char* choices, int32_t* position) {
  if (!attr_present(op, name)) return OK;
  const char* text = "";
  TRY(attr_text(op, name, &text));
  const char* choice = choices;
  for (int32_t i = 0; *choice; i++) {
    size_t length = 0;
    while (choice[length] && choice[length] != ' ') length++;
    if (strncmp(choice, text, length) == 0 && !text[length]) {
      *position = i;
      return OK;
    }
    choice += length + (choice[length] == ' ');
  }
  return fail("%s is '%s', but must be one of: %s", name, text, choices);
}

Status attr_dtype_or(const Op* op, const char* name, DType* dtype) {
  int32_t position = -1;
  TRY(attr_choice_or(op, name, "float32 int32 bool complex64 string", &position));
  if (position >= 0) *dtype = (DType)(1 << position);
  return OK;
}

int32_t attr_string_handle(const Op* op, const char* name) { return -1 - (int32_t)(attr_get(op, name) - op->attrs); }
