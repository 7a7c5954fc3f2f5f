// How C code reports an error: it records a message and returns FAILED, and the shim throws that message.
#pragma once

typedef enum { OK, FAILED } Status;

// Records "<kernel>: <message>".
Status fail(const char* format, ...) __attribute__((cold, format(printf, 1, 2)));

// Records the message alone, for the texts that tfjs-core's specs pin.
Status fail_verbatim(const char* format, ...) __attribute__((cold, format(printf, 1, 2)));

// For messages: a number with as many digits as show a fraction. The last four results stay valid.
const char* number_text(double number);

// Sets the name that fail() puts first.
void status_set_kernel(const char* name);

#define ENSURE(condition, ...)                  \
  do {                                          \
    if (!(condition)) return fail(__VA_ARGS__); \
  } while (0)

#define ENSURE_VERBATIM(condition, ...)                  \
  do {                                                   \
    if (!(condition)) return fail_verbatim(__VA_ARGS__); \
  } while (0)

#define TRY(call)                    \
  do {                               \
    if ((call) != OK) return FAILED; \
  } while (0)
