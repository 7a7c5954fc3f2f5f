#include "program/graph.h"

#include <string.h>

#include "runtime/call.h"

#define CHUNK_BYTES 4096

void* program_take(Program* program, size_t bytes) {
  bytes = __builtin_align_up(bytes + 1, 16);
  if (bytes > program->spare_bytes) {
    const size_t chunk = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    char* memory = scratch_take(&program->memory, chunk);
    program->out_of_memory |= !memory;
    if (!memory) return NULL;
    program->spare = memset(memory, 0, chunk);
    program->spare_bytes = chunk;
    program->bytes += (float)chunk;
  }
  program->spare += bytes;
  program->spare_bytes -= bytes;
  return program->spare - bytes;
}

const char* program_tally(Program* program, Tally** list, const char* name) {
  while (*list && strcmp((*list)->name, name) != 0) list = &(*list)->next;
  if (!*list) {
    const size_t bytes = strlen(name) + 1;
    Tally* added = program_take(program, sizeof *added + bytes);
    if (!added) return NULL;
    added->name = memcpy(added + 1, name, bytes);
    *list = added;
  }
  (*list)->count++;
  return (*list)->name;
}

void program_count(Program* program, const char* name) { program_tally(program, &program->optimizations, name); }

Value* program_add_value(Program* program, int32_t width, int32_t size) {
  Value* value = program_take(program, sizeof *value);
  if (!value) return NULL;
  *value = (Value){.next = program->values, .number = program->value_count++, .width = width, .size = size};
  return program->values = value;
}

static Node** link_after(Program* program, Node* node) { return node ? &node->next : &program->first; }
static Node** link_before(Program* program, Node* node) { return node ? &node->previous : &program->last; }

Node* program_add_node(Program* program, Node* previous, const Kernel* kernel, int32_t input_count,
                       int32_t output_count) {
  Node* node = program_take(program, sizeof *node);
  Operand* operands = program_take(program, (input_count + output_count) * sizeof *operands);
  Attr* attrs = program_take(program, MAX_ATTRS * sizeof *attrs);
  if (program->out_of_memory) return NULL;
  node->program = program;
  node->kernel = kernel;
  node->attrs = attrs;
  node->inputs = operands;
  node->outputs = operands + input_count;
  node->input_count = node->kernel_inputs = input_count;
  node->output_count = node->kernel_outputs = output_count;
  node->pass_end = node;
  node->previous = previous;
  node->next = *link_after(program, previous);
  return *link_after(program, previous) = *link_before(program, node->next) = node;
}

void program_number_nodes(const Program* program) {
  int32_t position = 0;
  FOR_EACH_NODE (node, program) node->position = position++;
}

void node_set_input(Node* node, int32_t index, Operand input) {
  if (node->inputs[index].value) node->inputs[index].value->uses--;
  if (input.value) input.value->uses++;
  node->inputs[index] = input;
}

void node_set_output(Node* node, int32_t index, Operand output) {
  if (output.value) output.value->producer = node;
  node->outputs[index] = output;
}

void node_unlink(Node* node) {
  *link_after(node->program, node->previous) = node->next;
  *link_before(node->program, node->next) = node->previous;
}

void node_remove(Node* node) {
  for (int32_t i = 0; i < node->input_count; i++) node_set_input(node, i, (Operand){0});
  node_unlink(node);
}

Op* node_prepare(const Node* node) {
  op_finish();
  Op* op = op_begin(node->kernel, NULL, node->kernel_inputs, node->attrs, node->program->options);
  op->inputs = scratch_take(op->scratch, (double)op->input_count * sizeof(Tensor));
  node->program->out_of_memory |= !op->inputs;
  if (!op->inputs) return NULL;
  for (int32_t i = 0; i < op->input_count; i++) {
    op->inputs[i] = node->inputs[i].tensor;
    op->inputs[i].data = node->inputs[i].value ? node->inputs[i].value->constant : NULL;
  }
  return op_prepare(op) == OK ? op : NULL;
}
