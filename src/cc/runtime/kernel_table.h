// The table in which every kernel registers itself. scripts/build/abi.mjs reads it for the shim.
#pragma once

#include "base/status.h"
#include "base/tensor.h"
#include "engines/broadcast/broadcast.h"

#define MAX_INPUTS 5
#define MAX_ATTRS 8

// What an input accepts: a mask of dtypes, and any of these.
enum {
  REAL = F32 | I32 | BOOL,
  NUMERIC = REAL | C64,
  ANY_DTYPE = NUMERIC | STRING,

  OPTIONAL = 1 << 8,
  // Any number of tensors; only the last input may be one. Named "", it is the kernel's whole array of inputs.
  LIST = 1 << 9,
  // Only the shape and dtype are used, so `data` must not be read.
  UNREAD = 1 << 10,
  // String handles are equal and ordered as their texts are. Without this they can only be moved.
  COMPARED = 1 << 11,
  // The runtime converts int32 and bool to float32 before `prepare`.
  WIDENED = 1 << 12,
  AS_F32 = REAL | WIDENED,
};

typedef struct Op Op;

typedef struct {
  const char* name;
  uint32_t accepts;
} InputSpec;

// The most of its plan that an elementwise loop may use.
#define LOOP_PARAMS_BYTES 32

// An op as one broadcast loop. Its `params` are NULL or the plan. An input is the op's own, or else a scalar.
typedef struct {
  Broadcast how;
  const Tensor* inputs[MAX_LOOP_INPUTS];
  int32_t input_count;
} Elementwise;

typedef struct {
  const char* name;
  bool returns_list;  // even when there is one output
  // No values can make it fail, so a program may drop a call whose results nothing uses. `elementwise` implies this.
  bool never_fails;
  bool is_sized_by_values;  // `prepare` reads values, on which an output's shape depends
  InputSpec inputs[MAX_INPUTS];
  const char* attrs[MAX_ATTRS];

  // Validates, and declares each output. It reads no tensor's values unless `is_sized_by_values` is set.
  Status (*prepare)(Op* op);
  // Writes every element of every output. Skipped when all outputs are empty; absent when all are aliases.
  Status (*run)(Op* op);
  // For an elementwise kernel, after `prepare`: tells its loop, so that a program can fuse it. A program asks before
  // most inputs have data, and gets false if the choice of the loop needs that.
  bool (*elementwise)(const Op* op, Elementwise* loop);
  // For a kernel that has several ways to compute a result, after `prepare`: the name of the one that it has chosen for
  // a result that is not empty. Ways that can differ in a bit have different names.
  const char* (*name_method)(const Op* op);
  // For kernels that share `prepare` and `run`: what tells them apart.
  const void* row;
} Kernel;

void kernel_register(const Kernel* kernel);
const Kernel* kernel_at(int32_t index);

#define KERNEL(kernel_name, ...)                                                  \
  static const Kernel kernel_##kernel_name = {.name = #kernel_name, __VA_ARGS__}; \
  __attribute__((constructor)) static void register_##kernel_name(void) { kernel_register(&kernel_##kernel_name); }
