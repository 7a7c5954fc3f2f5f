// A program: a list of nodes over numbered values. docs/compile.md tells how it comes about.
#pragma once

#include "engines/broadcast/steps.h"
#include "engines/window.h"
#include "runtime/op.h"

typedef struct Node Node;
typedef struct Program Program;

// The contents of one buffer. Nodes may see it under several shapes.
typedef struct Value {
  struct Value* next;
  int32_t number;  // its place in a replay's tables
  int32_t width;
  int32_t size;
  void* constant;  // its data, if that is the same in every replay
  Node* producer;  // NULL for what the shim supplies
  int32_t uses;    // by inputs of nodes, and one more for a result
  bool is_result;
  struct Value* replacement;  // what the nodes that the rules have yet to reach read in its place, or NULL
  Node* last_use;             // the node after which it is freed, or NULL

  // It has a block of its own and of its size, unless one of these says otherwise.
  struct Value* overwrites;  // takes over the block of a value that dies here
  struct Value* whole;  // lies in another value, from `offset` on, in rows that are `stride` apart if that is not 0
  int32_t offset;
  int32_t stride;
  int32_t window;  // only this many elements exist at a time, since it is made and used band by band
} Value;

typedef struct {
  Value* value;  // NULL for an input that is absent or unread, and for an output that is an alias
  Tensor tensor;
} Operand;

// How a node's result falls into rows, each of which can be computed alone.
typedef struct {
  int32_t length;    // of a row, in elements; 0 if the node cannot be cut
  int32_t multiple;  // cuts are best at multiples of this many rows
  int32_t least;     // a portion of fewer rows would spend too much of its time reading the weights
  float cycles;      // the rough cost of a row
  // A row reads only some rows of input 0, which have this length, as a window on `axis` does. With 0 it may read all.
  int32_t input_length;
  WindowAxis axis;
  bool obeys_band;  // else the kernel is given the band as a whole tensor, whose last axis is the row
  bool obeys_steps;
  bool obeys_out_stride;
} Rows;

// The axis on which row i reads row i.
#define ROW_BY_ROW {.in = 1, .out = 1, .taps = 1, .stride = 1, .dilation = 1}

// What one node does in one band.
typedef struct {
  Span rows;
  int32_t kept;  // the first element of its results that is still needed
} Turn;

// Where a step's operand gets its data in a replay.
typedef struct {
  StepOperand* operand;
  const Value* value;  // or NULL
  void* literal;       // for no value
} Binding;

struct Node {
  Program* program;
  Node* previous;
  Node* next;
  int32_t position;
  const Kernel* kernel;
  Attr* attrs;
  const char* method;  // as the plain function computes it, or NULL
  // The kernel's own come first, and then those of the steps. A node of steps alone has none of its own.
  Operand* inputs;
  Operand* outputs;
  int32_t input_count;
  int32_t output_count;
  int32_t kernel_inputs;
  int32_t kernel_outputs;

  Steps* steps;  // or NULL
  Binding* bindings;
  int32_t binding_count;
  Rows rows;

  // A pass is one node, or several that take turns band by band.
  Node* pass_end;
  int32_t bands;
  Turn* turns;  // NULL for a node that runs alone
};

// A list of names, each with a count.
typedef struct Tally {
  struct Tally* next;
  const char* name;
  int32_t count;
} Tally;

struct Program {
  // For the shim's `explain`.
  Tally* optimizations;
  Tally* methods;
  int32_t passes;
  float peak_bytes;
  float bytes;  // of the program itself

  Node* first;
  Node* last;
  Value* values;
  int32_t value_count;
  uint32_t options;
  bool out_of_memory;
  Scratch memory;
  char* spare;
  size_t spare_bytes;
};

#define FOR_EACH_NODE(node, program) for (Node * (node) = (program)->first; (node); (node) = (node)->next)

// Zeros that live as long as the program. On failure it sets `out_of_memory` and gives NULL.
void* program_take(Program* program, size_t bytes);

// Points `pointer` at `count` such elements, or returns false. A program that ran out of memory is thrown away.
#define TAKE(program, pointer, count)                               \
  do {                                                              \
    (pointer) = program_take(program, (count) * sizeof *(pointer)); \
    if (!(pointer)) return false;                                   \
  } while (0)

// Counts a name in one of the program's lists, and returns the list's copy of it, or NULL when memory runs out.
const char* program_tally(Program* program, Tally** list, const char* name);

// Counts an optimisation for `explain`.
void program_count(Program* program, const char* name);

Value* program_add_value(Program* program, int32_t width, int32_t size);

// A node with blank operands and attributes, which runs after `previous`, or first for NULL.
Node* program_add_node(Program* program, Node* previous, const Kernel* kernel, int32_t input_count,
                       int32_t output_count);

// Sets the `position` of each node, which goes out of date when one is added.
void program_number_nodes(const Program* program);

// These keep the counts of uses, and the producers, right.
void node_set_input(Node* node, int32_t index, Operand input);
void node_set_output(Node* node, int32_t index, Operand output);
void node_remove(Node* node);

// Takes the node out of the list, and changes nothing else.
void node_unlink(Node* node);

// Runs the kernel's `prepare` with data for constants only. NULL if it needs more. The op stays open, so that its plan
// and attributes can be read, until the next is begun. Only a kernel whose `prepare` reads no values may be asked.
Op* node_prepare(const Node* node);

static inline double value_bytes(const Value* value) {
  return (double)(value->window ? value->window : value->size) * value->width;
}
