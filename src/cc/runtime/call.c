#include "runtime/call.h"

#include <string.h>

#include "base/blocks.h"
#include "base/parallel.h"
#include "base/poison.h"
#include "base/weight_cache.h"

#define USUAL_OUTPUTS 4

static Op current;
static Tensor usual_outputs[USUAL_OUTPUTS];
static Scratch scratch;
static bool owns_outputs;

static Status check_inputs(Op* op) {
  for (int32_t i = 0, slot = 0; i < op->input_count; i++) {
    const uint32_t accepts = op->kernel->inputs[slot].accepts;
    const DType dtype = op->inputs[i].dtype;
    if (!(accepts & LIST)) slot++;
    if (dtype == ABSENT) {
      ENSURE(accepts & OPTIONAL, "%s is missing", op_input_name(op, i));
      continue;
    }
    ENSURE(accepts & dtype, "%s has dtype %s, which is not supported", op_input_name(op, i), dtype_name(dtype));
    if (!(accepts & UNREAD)) TRY(op_convert_input(op, i, (accepts & WIDENED) && (dtype & REAL) ? F32 : dtype));
  }
  return OK;
}

Op* op_begin(const Kernel* kernel, Tensor* inputs, int32_t input_count, const Attr* attrs, uint32_t options) {
  Op* op = &current;
  memset(op, 0, offsetof(Op, plan));
  op->outputs = usual_outputs;
  op->output_capacity = USUAL_OUTPUTS;
  op->kernel = kernel;
  op->inputs = inputs;
  op->input_count = input_count;
  op->attrs = attrs;
  op->options = options;
  op->scratch = &scratch;
  owns_outputs = false;
  scratch.poisoned = options & OPTION_POISON;
  status_set_kernel(kernel->name);
  parallel_begin_op(options & OPTION_SPLIT);
  return op;
}

Status op_prepare(Op* op) {
  if (scratch.poisoned) poison(op->plan, sizeof op->plan);
  TRY(check_inputs(op));
  return op->kernel->prepare(op);
}

Status op_check(const Op* op) {
  ENSURE(!parallel_op_trapped(), "internal error: a worker thread trapped");
  return scratch_check(op->scratch);
}

static Status execute(Op* op) {
  TRY(op_prepare(op));
  owns_outputs = true;
  bool has_work = false;
  for (int32_t i = 0; i < op->output_count; i++) {
    Tensor* output = &op->outputs[i];
    if (output->alias >= 0) continue;
    output->data = block_allocate_or_fail((double)output->size * dtype_width(output->dtype), scratch.poisoned);
    if (!output->data) return FAILED;
    has_work |= output->size > 0;
  }
  if (has_work) TRY(op->kernel->run(op));
  for (int32_t i = 0; scratch.poisoned && i < op->output_count; i++) {
    if (op->outputs[i].data) TRY(poison_check_slack(op->outputs[i].data));
  }
  return op_check(op);
}

// Frees the scratch, and gives the outputs away for good. A long list of outputs lives in scratch, so the shim calls
// this once it has read them.
EXPORT(op_finish) void op_finish(void) {
  current.kernel = NULL;
  scratch_clear(&scratch);
  weight_cache_end_op();
}

// Frees all that an unfinished op took. The shim calls this after a trap.
EXPORT(op_abandon) void op_abandon(void) {
  if (!current.kernel) return;
  parallel_abandon_job();
  for (int32_t i = 0; owns_outputs && i < current.output_count; i++) block_release(current.outputs[i].data);
  weight_cache_abandon_op();
  op_finish();
}

// Runs a kernel on a record: `input_count` tensors, then its attributes. Returns NULL on failure.
// With more than one output, the caller must call op_finish after it has read them.
EXPORT(op_call) const Op* op_call(int32_t kernel, Tensor* inputs, int32_t input_count, uint32_t options) {
  Op* op = op_begin(kernel_at(kernel), inputs, input_count, (const Attr*)(inputs + input_count), options);
  if (execute(op) != OK) {
    op_abandon();
    return NULL;
  }
  if (op->output_count <= 1) op_finish();
  return op;
}

EXPORT(op_record) void* op_record(void) {
  static _Alignas(16) char record[USUAL_RECORD_BYTES];
  return record;
}
