// The functions by which the shim builds a program out of a trace.
#include <string.h>

#include "base/blocks.h"
#include "program/rules.h"
#include "program/stages.h"
#include "runtime/call.h"

// Each of these returns 0 when memory runs out.

EXPORT(program_create) Program* program_create(uint32_t options) {
  Program* program = block_allocate(sizeof *program);
  if (program) *program = (Program){.options = options};
  return program;
}

EXPORT(program_destroy) void program_destroy(Program* program) {
  scratch_clear(&program->memory);
  block_release(program);
}

// Values are numbered in the order of these calls. `constant` may be NULL.
EXPORT(program_value)
Value* program_value(Program* program, DType dtype, int32_t size, void* constant, bool is_result) {
  Value* value = program_add_value(program, dtype_width(dtype), size);
  if (!value) return NULL;
  value->constant = constant;
  value->is_result = is_result;
  value->uses = is_result;
  return value;
}

// The record is that of op_call, with the outputs after the inputs. In place of its data, a tensor has its Value.
EXPORT(program_call)
bool program_call(Program* program, int32_t kernel, const Tensor* tensors, int32_t input_count, int32_t output_count) {
  Node* node = program_add_node(program, program->last, kernel_at(kernel), input_count, output_count);
  if (!node) return false;
  for (int32_t i = 0; i < input_count; i++, tensors++) {
    if (tensors->dtype != ABSENT) node_set_input(node, i, (Operand){tensors->data, *tensors});
  }
  for (int32_t i = 0; i < output_count; i++, tensors++) node_set_output(node, i, (Operand){tensors->data, *tensors});
  const Attr* attrs = (const Attr*)tensors;
  for (int32_t i = 0; i < MAX_ATTRS && node->kernel->attrs[i]; i++) {
    const size_t bytes = attrs[i].kind == ATTR_TEXT ? attrs[i].count + 1 : attrs[i].count * sizeof(double);
    char* values = NULL;
    TAKE(program, values, bytes);
    node->attrs[i] = attrs[i];
    node->attrs[i].values = memcpy(values, attrs[i].values, bytes);
  }
  return true;
}

static void apply_early_rules(Program* program) { apply_rules(program, false); }
static void apply_late_rules(Program* program) { apply_rules(program, true); }

EXPORT(program_optimize) bool program_optimize(Program* program) {
  static void (*const STAGES[])(Program*) = {
      remove_dead_nodes, note_methods,     apply_early_rules, find_rows,
      fuse_steps,        apply_late_rules, plan_bands,        plan_memory,
  };
  for (size_t i = 0; i < sizeof STAGES / sizeof *STAGES && !program->out_of_memory; i++) {
    program_number_nodes(program);
    STAGES[i](program);
  }
  op_finish();
  return !program->out_of_memory;
}
