#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/base.h"

static const char* kernel_name = "";
static char message[1024];

void status_set_kernel(const char* name) { kernel_name = name; }

Status fail(const char* format, ...) {
  const int prefix = snprintf(message, sizeof message, "%s: ", kernel_name);
  va_list args;
  va_start(args, format);
  (void)vsnprintf(message + prefix, sizeof message - prefix, format, args);
  va_end(args);
  return FAILED;
}

Status fail_verbatim(const char* format, ...) {
  va_list args;
  va_start(args, format);
  (void)vsnprintf(message, sizeof message, format, args);
  va_end(args);
  return FAILED;
}

const char* number_text(double number) {
  enum { TEXTS = 4, LENGTH = 32 };
  static char texts[TEXTS][LENGTH];
  static unsigned next;
  char* text = texts[next++ % TEXTS];
  // Seven digits are what a float32 has. The digits of a number that is nearly whole begin later.
  const bool is_long = __builtin_fabs(number - __builtin_nearbyint(number)) <= 1e-6 * __builtin_fabs(number);
  (void)snprintf(text, LENGTH, "%.*g", is_long ? 17 : 7, number);
  return text;
}

EXPORT(error_message) const char* error_message(void) { return message; }
