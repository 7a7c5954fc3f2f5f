// What kernels tell a program about themselves. It all registers itself by the kernel's name, as the kernels do.
#pragma once

#include "program/graph.h"  // IWYU pragma: export
#include "runtime/attr.h"   // IWYU pragma: export

typedef struct Rule {
  struct Rule* next;
  const char* kernel;
  const char* name;
  // One of these three is set.
  bool (*rewrite)(Node* node);
  bool (*late_rewrite)(Node* node);
  void (*rows)(Op* op, Rows* rows);
} Rule;

void rule_register(Rule* rule);

#define REGISTER_RULE(Name, function, field)                                      \
  __attribute__((constructor)) static void register_##Name##_##function(void) {   \
    static Rule rule = {.kernel = #Name, .name = #function, .field = (function)}; \
    rule_register(&rule);                                                         \
  }

// Offers each node of a kernel to `function`, which returns whether it changed the program. The results must keep
// their bits.
#define RULE(Name, function) REGISTER_RULE(Name, function, rewrite)

// The same, once elementwise nodes have become steps.
#define LATE_RULE(Name, function) REGISTER_RULE(Name, function, late_rewrite)

// `function` gets a prepared op and blank Rows, which it fills if the op can be cut.
#define ROWS(Name, function) REGISTER_RULE(Name, function, rows)

// For the rules:

// The node that makes an input, if it is of this kernel, has the same shape for it, and nothing else uses it.
Node* sole_producer(const Node* node, int32_t input, const char* kernel);

// Reads the first input of an input's producer in its place. It returns true.
bool bypass(Node* node, int32_t input);

// The same, with an attribute changed to make up for the producer. It changes nothing, and returns false, unless the
// node then keeps the shape of its result and its method, and so its bits.
bool absorb_producer(Node* node, int32_t input, const char* attr, const int32_t* numbers, int32_t count);

// Makes the nodes that the rules have yet to reach read `by` in place of `value`, which is not a result. For any other
// reader, call follow_replacements.
void replace_value(Value* value, Value* by);
void follow_replacements(Node* node);

// Makes an attribute a list of numbers, or one number.
bool set_attr(Node* node, const char* name, const int32_t* numbers, int32_t count);

// To read weights from beyond L2 takes about a tenth as long as to multiply this many rows by them.
#define ROWS_PER_READING 64

// The `least` of a Rows: `rows` if so many weights outgrow the cache.
static inline int32_t rows_to_repay(double weights, int32_t rows) { return weights > 128 * 1024 ? rows : 0; }

// For the stages:

void note_methods(Program* program);
void apply_rules(Program* program, bool late);
void find_rows(Program* program);
