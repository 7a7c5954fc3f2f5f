#include "program/rules.h"

#include <string.h>

static Rule* rules;

void rule_register(Rule* rule) {
  rule->next = rules;
  rules = rule;
}

// The kernel's first rule from `rule` on.
static const Rule* find_rule(const Rule* rule, const Kernel* kernel) {
  while (rule && strcmp(rule->kernel, kernel->name) != 0) rule = rule->next;
  return rule;
}

void note_methods(Program* program) {
  FOR_EACH_NODE (node, program) {
    const Op* op = node->kernel->name_method && node->outputs[0].tensor.size > 0 ? node_prepare(node) : NULL;
    if (op) node->method = program_tally(program, &program->methods, node->kernel->name_method(op));
  }
}

void follow_replacements(Node* node) {
  for (Operand* input = node->inputs; input < node->inputs + node->input_count; input++) {
    while (input->value && input->value->replacement) input->value = input->value->replacement;
  }
}

void apply_rules(Program* program, bool late) {
  // A node that a rule has removed still leads to the next.
  FOR_EACH_NODE (node, program) {
    follow_replacements(node);
    for (const Rule* rule = rules; (rule = find_rule(rule, node->kernel)); rule = rule->next) {
      bool (*rewrite)(Node*) = late ? rule->late_rewrite : rule->rewrite;
      if (rewrite && !program->out_of_memory && rewrite(node)) program_count(program, rule->name);
    }
  }
}

void find_rows(Program* program) {
  FOR_EACH_NODE (node, program) {
    for (const Rule* rule = rules; (rule = find_rule(rule, node->kernel)); rule = rule->next) {
      Op* op = rule->rows ? node_prepare(node) : NULL;
      if (op && op_output(op, 0)->size > 0 && op_input(op, 0)->size > 0) rule->rows(op, &node->rows);
    }
  }
}

Node* sole_producer(const Node* node, int32_t input, const char* kernel) {
  const Operand* operand = &node->inputs[input];
  Node* producer = operand->value->producer;
  const bool matches = producer && operand->value->uses == 1 && strcmp(producer->kernel->name, kernel) == 0;
  return matches && shape_equal(&producer->outputs[0].tensor.shape, &operand->tensor.shape) ? producer : NULL;
}

bool bypass(Node* node, int32_t input) {
  Node* producer = node->inputs[input].value->producer;
  node_set_input(node, input, producer->inputs[0]);
  node_remove(producer);
  return true;
}

void replace_value(Value* value, Value* by) {
  value->replacement = by;
  by->uses += value->uses;
  value->uses = 0;
}

static Attr* attr_of(const Node* node, const char* name) {
  return node->attrs + (attr_get(&(Op){.kernel = node->kernel, .attrs = node->attrs}, name) - node->attrs);
}

bool set_attr(Node* node, const char* name, const int32_t* numbers, int32_t count) {
  double* values = NULL;
  TAKE(node->program, values, count);
  for (int32_t i = 0; i < count; i++) values[i] = numbers[i];
  *attr_of(node, name) = (Attr){.kind = count == 1 ? ATTR_NUMBER : ATTR_LIST, .count = count, .values = values};
  return true;
}

// Whether a node that has been changed still gives its shape, by its method.
static bool computes_alike(const Node* node) {
  const Op* op = node_prepare(node);
  if (!op || !shape_equal(&op_output(op, 0)->shape, &node->outputs[0].tensor.shape)) return false;
  return !node->kernel->name_method || (node->method && strcmp(node->method, node->kernel->name_method(op)) == 0);
}

bool absorb_producer(Node* node, int32_t input, const char* attr, const int32_t* numbers, int32_t count) {
  const Attr former_attr = *attr_of(node, attr);
  const Operand former_input = node->inputs[input];
  if (!set_attr(node, attr, numbers, count)) return false;
  node->inputs[input] = former_input.value->producer->inputs[0];
  const bool is_alike = computes_alike(node);
  node->inputs[input] = former_input;
  if (is_alike) return bypass(node, input);
  *attr_of(node, attr) = former_attr;
  return false;
}
