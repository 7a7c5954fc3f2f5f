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

bool has_rules(const Kernel* kernel) { return find_rule(rules, kernel); }

void apply_rules(Program* program, bool late) {
  // A node that a rule has removed still leads to the next.
  FOR_EACH_NODE (node, program) {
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

void replace_value(const Value* value, Value* by) {
  for (Node* node = value->producer; value->uses > 0; node = node->next) {
    for (int32_t i = 0; i < node->input_count; i++) {
      if (node->inputs[i].value == value) node_set_input(node, i, (Operand){by, node->inputs[i].tensor});
    }
  }
}

bool set_attr(Node* node, const char* name, const int32_t* numbers, int32_t count) {
  double* values = NULL;
  TAKE(node->program, values, count);
  for (int32_t i = 0; i < count; i++) values[i] = numbers[i];
  const Attr* attr = attr_get(&(Op){.kernel = node->kernel, .attrs = node->attrs}, name);
  node->attrs[attr - node->attrs] =
      (Attr){.kind = count == 1 ? ATTR_NUMBER : ATTR_LIST, .count = count, .values = values};
  return true;
}
