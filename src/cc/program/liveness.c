// When values live and die.
#include "program/stages.h"

void remove_dead_nodes(Program* program) {
  for (Node* node = program->last; node; node = node->previous) {
    bool is_used = false;
    for (int32_t i = 0; i < node->output_count; i++) is_used |= node->outputs[i].value && node->outputs[i].value->uses;
    if (is_used || !(node->kernel->elementwise || node->kernel->never_fails)) continue;
    node_remove(node);
    program_count(program, "drop_dead_call");
  }
}

// The value that owns the block.
static Value* owner_of(Value* value) { return value && value->whole ? value->whole : value; }

// Whether `output` may overwrite `input`: no step reads the input after the output is written, or at another index.
static bool is_last_read_in_step(const Node* node, const Value* input, const Value* output) {
  bool is_written = false;
  for (const Binding* binding = node->bindings; binding < node->bindings + node->binding_count; binding++) {
    if (binding->value == input && (is_written || binding->operand->place != PLACE_WHOLE)) return false;
    is_written |= binding->value == output;
  }
  return true;
}

// For a node of steps alone. A convolution may have to run twice, so its epilogue overwrites none of its inputs.
static void reuse_inputs(Node* node) {
  for (int32_t o = 0; o < node->output_count; o++) {
    Value* output = node->outputs[o].value;
    for (int32_t i = 0; i < node->input_count && !output->overwrites && !output->whole; i++) {
      Value* input = node->inputs[i].value;
      if (input->last_use != node || input->size != output->size || input->width != output->width) continue;
      if (!is_last_read_in_step(node, input, output)) continue;
      output->overwrites = input;
      input->last_use = NULL;
      program_count(node->program, "overwrite_input");
    }
  }
}

static void note_use(Value* value, Node* pass_end) {
  value = owner_of(value);
  if (value && value->producer && !value->is_result) value->last_use = pass_end;
}

static void find_peak(Program* program) {
  double* changes = program_take(program, 2 * (program->last->position + 1) * sizeof *changes);
  if (!changes) return;
  // Two entries a node: what it takes before it runs, and what it frees afterwards.
  for (Value* value = program->values; value; value = value->next) {
    if (!value->producer || value->whole || !(value->uses || value->last_use)) continue;
    if (!value->overwrites) changes[2 * value->producer->position] += value_bytes(value);
    if (value->last_use) changes[2 * value->last_use->position + 1] -= value_bytes(value);
  }
  double bytes = 0;
  for (int32_t i = 0; i <= 2 * program->last->position; i++) {
    bytes += changes[i];
    program->peak_bytes = __builtin_fmaxf(program->peak_bytes, (float)bytes);
  }
}

void plan_memory(Program* program) {
  FOR_EACH_NODE (node, program) {
    for (int32_t i = 0; i < node->input_count; i++) note_use(node->inputs[i].value, node->pass_end);
    for (int32_t i = 0; i < node->output_count; i++) note_use(node->outputs[i].value, node->pass_end);
  }
  FOR_EACH_NODE (node, program) {
    if (node->steps && !node->kernel_outputs && !node->turns) reuse_inputs(node);
    program->passes += node == node->pass_end;
  }
  if (program->last) find_peak(program);
}
