// The life of an op: check the inputs, prepare, allocate, run, and free what is no longer needed.
#pragma once

#include "runtime/op.h"

// The area in which the shim writes a call's record, unless it is longer.
#define USUAL_RECORD_BYTES 16384

// Opens the one op that can be open. Its outputs get no memory here: the caller owns that.
Op* op_begin(const Kernel* kernel, Tensor* inputs, int32_t input_count, const Attr* attrs, uint32_t options);

// Checks and converts the inputs, and declares the outputs.
Status op_prepare(Op* op);

// Fails if a worker trapped or scratch was overrun.
Status op_check(const Op* op);

// Each closes the op and frees its scratch: the first after success, and the second after failure.
void op_finish(void);
void op_abandon(void);
