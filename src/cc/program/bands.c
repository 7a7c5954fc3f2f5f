// Neighbouring nodes that work row by row form one pass, which goes band by band. Each node computes just the rows that
// the later ones need next, and a value that nothing outside the pass uses exists only as a window that slides down it.
#include "base/parallel.h"
#include "program/stages.h"

// What the values of one band take, of which about half is in use at once: a usual L2.
#define BAND_BYTES (768 * 1024)
// For each of several threads. They meet after each node of a band, which only a trip to main memory outweighs.
#define THREADED_BAND_BYTES (3 * 1024 * 1024)
// A smaller value stays in the cache anyway.
#define LARGE_BYTES (384 * 1024)
// Each band reads all the weights again, so they must stay in the cache beside it.
#define MAX_WEIGHT_BYTES (128 * 1024)
#define MAX_MEMBERS 16

// So that tests see bands on small tensors.
static bool splits(const Node* node) { return node->program->options & OPTION_SPLIT; }

static int32_t row_count(const Node* node) { return node->outputs[0].value->size / node->rows.length; }

// The element of input 0 at which the window of a row begins or ends.
static int32_t window_edge(const Rows* rows, int32_t row, bool end) {
  const WindowAxis* axis = &rows->axis;
  const int32_t edge = window_origin(axis, row % axis->out) + (end ? (int32_t)window_extent(axis) : 0);
  return (row / axis->out * axis->in + clamp_i32(edge, 0, axis->in)) * rows->input_length;
}

static void widen(Span* span, int32_t begin, int32_t end) {
  *span = (Span){min_i32(span->begin, begin), max_i32(span->end, end)};
}

// The elements of a value that one row of a node reads. It is empty if the node does not use the value.
static Span reach(const Node* node, const Value* value, int32_t row) {
  Span span = {INT32_MAX, 0};
  for (int32_t i = 0; i < node->kernel_inputs; i++) {
    if (node->inputs[i].value != value) continue;
    if (i > 0 || !node->rows.input_length) return (Span){0, value->size};
    widen(&span, window_edge(&node->rows, row, false), window_edge(&node->rows, row, true));
  }
  for (const Binding* binding = node->bindings; binding < node->bindings + node->binding_count; binding++) {
    if (binding->value != value) continue;
    const int32_t repeats = binding->operand->repeats;
    if (repeats * value->size != node->steps->size) return (Span){0, value->size};
    widen(&span, row * node->rows.length / repeats, divide_up((row + 1) * node->rows.length, repeats));
  }
  return span;
}

static bool is_made_in(const Value* value, const Node* first, const Node* last) {
  return value && value->producer && value->producer->position >= first->position &&
         value->producer->position <= last->position;
}

// The bytes that a node reads again in every band, or infinity if it cannot follow the pass that ends before it.
static double bytes_read_again(const Node* node, const Node* first) {
  if (!node->rows.length) return __builtin_inf();
  double bytes = 0;
  for (int32_t i = 0; i < node->input_count; i++) {
    const Value* value = node->inputs[i].value;
    if (!value || reach(node, value, 0).end < value->size) continue;
    if (is_made_in(value, first, node)) return __builtin_inf();
    if (i > 0 || !node->kernel_inputs) bytes += value_bytes(value);
  }
  for (int32_t i = 0; i < node->output_count; i++) {
    if (node->outputs[i].value->whole) return __builtin_inf();
  }
  return bytes;
}

static int32_t uses_within(const Value* value, const Node* last) {
  int32_t uses = 0;
  for (const Node* node = value->producer; node != last->next; node = node->next) {
    for (int32_t i = 0; i < node->input_count; i++) uses += node->inputs[i].value == value;
  }
  return uses;
}

static bool reads_large_value(const Node* node, const Node* first) {
  for (int32_t i = 0; i < node->input_count; i++) {
    const Value* value = node->inputs[i].value;
    if (is_made_in(value, first, node) && (value_bytes(value) >= LARGE_BYTES || splits(node))) return true;
  }
  return false;
}

static Node* find_last_member(Node* first) {
  Node* last = first;
  double weights = bytes_read_again(first, first);
  for (Node* node = first->next; node && node->position - first->position < MAX_MEMBERS; node = node->next) {
    weights += bytes_read_again(node, first);
    if (weights > MAX_WEIGHT_BYTES) break;
    if (reads_large_value(node, first)) last = node;
  }
  return last;
}

// Sets what a node does in one band, from what the nodes after it do.
static void plan_turn(Node* node, int32_t band) {
  const int32_t rows = row_count(node);
  const int32_t begin = band ? node->turns[band - 1].rows.end : 0;
  const int32_t share = (int32_t)((int64_t)rows * (band + 1) / node->bands);
  Span needed = {begin * node->rows.length, 0};
  bool is_read = false;
  for (const Node* reader = node->next; reader != node->pass_end->next; reader = reader->next) {
    const Span turn = reader->turns[band].rows;
    for (int32_t i = 0; i < node->output_count; i++) {
      const Value* value = node->outputs[i].value;
      is_read |= reach(reader, value, 0).begin != INT32_MAX;
      if (turn.begin < row_count(reader)) widen(&needed, reach(reader, value, turn.begin).begin, 0);
      if (turn.begin < turn.end) widen(&needed, INT32_MAX, reach(reader, value, turn.end - 1).end);
    }
  }
  const int32_t wanted = is_read && share < rows ? divide_up(needed.end, node->rows.length) : share;
  const int32_t end =
      wanted > begin ? begin + min_i32(rows - begin, round_up(wanted - begin, node->rows.multiple)) : begin;
  node->turns[band] = (Turn){{begin, end}, needed.begin};
}

static bool plan_pass(Node* first, Node* last) {
  double bytes = 0;
  for (const Node* node = first; node != last->next; node = node->next) bytes += value_bytes(node->outputs[0].value);
  const double band_bytes = parallel_threads() > 1 ? (double)THREADED_BAND_BYTES * parallel_threads() : BAND_BYTES;
  const int32_t bands = splits(first) ? 5 : (int32_t)(bytes / band_bytes);
  if (bands < 3) return false;
  for (Node* node = last; node != first->previous; node = node->previous) {
    TAKE(node->program, node->turns, bands);
    node->pass_end = last;
    node->bands = bands;
    int32_t window = 1;
    for (int32_t band = 0; band < bands; band++) {
      plan_turn(node, band);
      window = max_i32(window, node->turns[band].rows.end * node->rows.length - node->turns[band].kept);
    }
    for (int32_t i = 0; i < node->output_count; i++) {
      Value* value = node->outputs[i].value;
      if (uses_within(value, last) == value->uses) value->window = window;
    }
    program_count(node->program, "run_in_bands");
  }
  return true;
}

void plan_bands(Program* program) {
  FOR_EACH_NODE (node, program) {
    Node* last = find_last_member(node);
    if (last != node && plan_pass(node, last)) node = last;
  }
}
