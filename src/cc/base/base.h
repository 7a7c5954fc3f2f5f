// Small helpers that every C file uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Makes a function callable from the shim.
#define EXPORT(name) __attribute__((export_name(#name)))

// For a loop that is specialised by constant arguments, function pointers included.
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// For a microkernel: V8 allocates registers well only when it is a function of its own.
#define NOINLINE __attribute__((noinline))

#define UNUSED __attribute__((unused))

// Before a loop with a small constant count, so that arrays indexed by it become registers.
#define UNROLL _Pragma("clang loop unroll(full)")

// Before a vector loop whose unrolled form would spill registers.
#define NO_UNROLL _Pragma("clang loop unroll(disable)")

static inline int32_t min_i32(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t max_i32(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t clamp_i32(int32_t x, int32_t low, int32_t high) { return max_i32(low, min_i32(x, high)); }

// For a >= 0 and b > 0.
static inline int32_t divide_up(int32_t a, int32_t b) { return a == 0 ? 0 : (a - 1) / b + 1; }
static inline int32_t round_up(int32_t a, int32_t multiple) { return divide_up(a, multiple) * multiple; }

typedef struct {
  int32_t begin;
  int32_t end;
} Span;

// The span {0, 0} stands for all of `count` things.
static inline Span span_or_all(Span span, int32_t count) { return span.end ? span : (Span){0, count}; }
