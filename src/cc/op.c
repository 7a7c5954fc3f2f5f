// The life of an op: check the inputs, prepare, allocate, run, and free what is no longer needed.
#include "op.h"

#include <string.h>

#include "convert.h"
#include "heap.h"
#include "parallel.h"
#include "weight_cache.h"

// As a float it is NaN, as an int32 it is huge, and none of its bytes is a bool.
static const uint8_t POISON[4] = {0xa5, 0xa5, 0xe5, 0x7f};

// Each scratch block starts with the address of the one before. The rest of the cache line keeps the alignment.
#define SCRATCH_LINK_BYTES 64
#define USUAL_OUTPUTS 4

static Op current;
static Tensor usual_outputs[USUAL_OUTPUTS];
static int32_t output_capacity;
static void* last_scratch;

static void* allocate(const Op* op, double bytes) {
  uint8_t* block = heap_allocate(bytes);
  if (!block) {
    fail("out of memory: could not allocate %.0f bytes, with %.0f of at most %.0f in use", bytes,
         heap_bytes_allocated(), heap_limit());
  } else if (op->options & OPTION_POISON) {
    for (size_t i = 0, end = (size_t)bytes + HEAP_SLACK; i < end; i++) block[i] = POISON[i % 4];
  }
  return block;
}

static Status check_slack(const uint8_t* block) {
  const size_t size = heap_block_size(block);
  for (size_t i = size; i < size + HEAP_SLACK; i++) {
    ENSURE(block[i] == POISON[i % 4], "internal error: wrote past the end of a block of %zu bytes", size);
  }
  return OK;
}

static Status check_for_overruns(const Op* op) {
  for (int32_t i = 0; i < op->output_count; i++) {
    if (op->outputs[i].data) TRY(check_slack(op->outputs[i].data));
  }
  for (void* block = last_scratch; block; block = *(void**)block) TRY(check_slack(block));
  return OK;
}

void* op_scratch(Op* op, double bytes) {
  char* block = allocate(op, SCRATCH_LINK_BYTES + bytes);
  if (!block) return NULL;
  // Scratch may stand in for weights, and the cache looks for a block's tag before its first byte.
  memset(block, 0, SCRATCH_LINK_BYTES);
  heap_block_tag(block + SCRATCH_LINK_BYTES)->exposed = true;
  *(void**)block = last_scratch;
  last_scratch = block;
  return block + SCRATCH_LINK_BYTES;
}

static void release_last_scratch(void) {
  void* block = last_scratch;
  last_scratch = *(void**)block;
  heap_release(block);
}

void* op_scratch_mark(void) { return last_scratch; }

Status op_scratch_release(const Op* op, const void* mark) {
  while (last_scratch != mark) {
    if (op->options & OPTION_POISON) TRY(check_slack(last_scratch));
    release_last_scratch();
  }
  return OK;
}

static const char* input_name(const Op* op, int32_t input) {
  int32_t slot = min_i32(input, MAX_INPUTS - 1);
  while (!op->kernel->inputs[slot].name) slot--;
  return op->kernel->inputs[slot].name[0] ? op->kernel->inputs[slot].name : "an input";
}

Status op_expect_rank(const Op* op, int32_t input, int32_t rank) {
  const Shape* shape = &op->inputs[input].shape;
  ENSURE(shape->rank == rank, "%s must have rank %d, but has shape %s", input_name(op, input), rank, shape_text(shape));
  return OK;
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

Status op_declare_output(Op* op, DType dtype, Shape shape) {
  for (int32_t axis = 0; axis < shape.rank; axis++) {
    ENSURE(shape.dims[axis] >= 0, "the result's shape %s has a negative length", shape_text(&shape));
  }
  const int32_t size = shape_product(&shape, 0, shape.rank);
  ENSURE(size < INT32_MAX, "a result of shape %s is too large to fit in memory", shape_text(&shape));
  if (op->output_count == output_capacity) {
    Tensor* larger = NULL;
    SCRATCH(op, larger, 4.0 * output_capacity);
    op->outputs = memcpy(larger, op->outputs, output_capacity * sizeof(Tensor));
    output_capacity *= 4;
  }
  op->outputs[op->output_count++] = (Tensor){.dtype = dtype, .alias = -1, .size = size, .shape = shape};
  return OK;
}

Status op_alias_output(Op* op, int32_t input, Shape shape) {
  const Tensor* source = &op->inputs[input];
  TRY(op_declare_output(op, source->dtype, shape));
  Tensor* output = &op->outputs[op->output_count - 1];
  ENSURE(output->size == source->size, "cannot give the shape %s to a tensor of shape %s", shape_text(&shape),
         shape_text(&source->shape));
  output->alias = input;
  return OK;
}

Status op_convert_input(Op* op, int32_t input, DType dtype) {
  Tensor* tensor = &op->inputs[input];
  const DType from = tensor->stored_dtype;
  if (from == dtype) return OK;
  ENSURE(from != STRING && dtype != STRING, "cannot convert %s from dtype %s to %s", input_name(op, input),
         dtype_name(from), dtype_name(dtype));
  void* converted = op_scratch(op, (double)tensor->size * dtype_width(dtype));
  if (!converted) return FAILED;
  convert(converted, dtype, tensor->data, from, tensor->size);
  tensor->data = converted;
  tensor->dtype = tensor->stored_dtype = dtype;
  return OK;
}

static Status check_inputs(Op* op) {
  for (int32_t i = 0, slot = 0; i < op->input_count; i++) {
    const uint32_t accepts = op->kernel->inputs[slot].accepts;
    const DType dtype = op->inputs[i].dtype;
    if (!(accepts & LIST)) slot++;
    if (dtype == ABSENT) {
      ENSURE(accepts & OPTIONAL, "%s is missing", input_name(op, i));
      continue;
    }
    ENSURE(accepts & dtype, "%s has dtype %s, which is not supported", input_name(op, i), dtype_name(dtype));
    if (!(accepts & UNREAD)) TRY(op_convert_input(op, i, (accepts & WIDENED) && (dtype & REAL) ? F32 : dtype));
  }
  return OK;
}

static Status execute(Op* op) {
  if (op->options & OPTION_POISON) memset(op->plan, POISON[0], sizeof op->plan);
  TRY(check_inputs(op));
  TRY(op->kernel->prepare(op));
  bool has_work = false;
  for (int32_t i = 0; i < op->output_count; i++) {
    Tensor* output = &op->outputs[i];
    if (output->alias >= 0) continue;
    output->data = allocate(op, (double)output->size * dtype_width(output->dtype));
    if (!output->data) return FAILED;
    has_work |= output->size > 0;
  }
  if (has_work) TRY(op->kernel->run(op));
  ENSURE(!parallel_op_trapped(), "internal error: a worker thread trapped");
  return op->options & OPTION_POISON ? check_for_overruns(op) : OK;
}

// Frees the scratch. A long list of outputs lives there, so the shim calls this once it has read them.
EXPORT(op_finish) void op_finish(void) {
  while (last_scratch) release_last_scratch();
  weight_cache_end_op();
}

// Frees all that the op took. The shim calls this after a trap.
EXPORT(op_abandon) void op_abandon(void) {
  parallel_abandon_job();
  for (int32_t i = 0; i < current.output_count; i++) heap_release(current.outputs[i].data);
  current.output_count = 0;
  weight_cache_abandon_op();
  op_finish();
}

// Runs a kernel on a record: `input_count` tensors, then its attributes. Returns NULL on failure.
// With more than one output, the caller must call op_finish after it has read them.
EXPORT(op_call) const Op* op_call(int32_t kernel, Tensor* inputs, int32_t input_count, uint32_t options) {
  Op* op = &current;
  op->outputs = usual_outputs;
  op->output_count = 0;
  op->kernel = kernel_at(kernel);
  op->inputs = inputs;
  op->input_count = input_count;
  op->attrs = (const Attr*)(inputs + input_count);
  op->options = options;
  output_capacity = USUAL_OUTPUTS;
  status_set_kernel(op->kernel->name);
  parallel_begin_op(options & OPTION_SPLIT);

  if (execute(op) != OK) {
    op_abandon();
    return NULL;
  }
  if (op->output_count <= 1) op_finish();
  return op;
}

// Where the shim writes a record that is not too long. src/ts/record.ts knows its size.
EXPORT(op_record) void* op_record(void) {
  static _Alignas(16) char record[16384];
  return record;
}
