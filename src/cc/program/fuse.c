// An elementwise node joins the node before it, or the one that makes its last input, and runs there as a step.
#include <string.h>

#include "program/stages.h"

// A step, and the values of its operands.
typedef struct Member {
  struct Member* next;
  Step step;
  Value* values[MAX_LOOP_INPUTS + 1];  // NULL for a literal
  float cycles;
  FlatLoop* clamped;  // the loop to which it may change, so as to take a clamp in
  Clamp* clamp;       // what it is, or has taken in
} Member;

// What has joined a node. These are indexed by the node's position.
typedef struct {
  Member* first;
  Member* last;
  int32_t count;
  int32_t size;  // of every step's result; 0 if nothing can join
} Group;

static void* copy_of(Program* program, const void* data, size_t bytes) {
  // As large as the slack that a loop may read.
  void* copy = program_take(program, bytes + 16);
  return copy ? memcpy(copy, data, bytes) : NULL;
}

static Member* as_member(const Node* node) {
  const Tensor* result = &node->outputs[0].tensor;
  const Op* op = node->kernel->elementwise && result->size > 0 && result->dtype != C64 ? node_prepare(node) : NULL;
  Elementwise loop;
  if (!op || !node->kernel->elementwise(op, &loop)) return NULL;
  Member member = {
      .step = {.loop = loop.how.loop, .scalar_inputs = loop.how.scalar_inputs, .input_count = loop.input_count},
      .cycles = loop.how.cycles,
      .clamped = loop.how.clamped};
  if (loop.how.clamp) member.clamp = copy_of(node->program, loop.how.clamp, sizeof(Clamp));
  for (int32_t i = 0; i < loop.input_count; i++) {
    const Tensor* input = loop.inputs[i];
    StepOperand* operand = &member.step.operands[i];
    if (input->dtype == C64 || !step_place_input(operand, input, result, loop.how.scalar_inputs >> i & 1)) return NULL;
    if (operand->place == PLACE_SCALAR) member.clamped = NULL;
    const size_t index = ((uintptr_t)input - (uintptr_t)op->inputs) / sizeof *input;
    if (index < (size_t)op->input_count && input->dtype == node->inputs[index].tensor.dtype) {
      member.values[i] = node->inputs[index].value;
    } else if (input->size == 1) {
      operand->data = copy_of(node->program, input->data, operand->width);
    } else {
      return NULL;
    }
  }
  step_place_input(&member.step.operands[loop.input_count], result, result, false);
  member.values[loop.input_count] = node->outputs[0].value;
  if (loop.how.params) member.step.params = copy_of(node->program, loop.how.params, LOOP_PARAMS_BYTES);
  return copy_of(node->program, &member, sizeof member);
}

static Node* choose_leader(Node* node, const Member* member, const Group* groups) {
  const Value* latest = NULL;
  for (int32_t i = 0; i < member->step.input_count; i++) {
    const Value* value = member->values[i];
    if (value && value->producer && (!latest || value->producer->position > latest->producer->position)) latest = value;
  }
  // The first choice is the node that makes the latest input, if nothing else uses that input or nothing lies between.
  // The second is a chain that happens to come just before. A product is never chosen for that reason alone, since
  // unrelated steps would only crowd its results out of L1.
  Node* const candidates[] = {
      latest && (latest->uses == 1 || latest->producer == node->previous) ? latest->producer : NULL,
      node->previous && !node->previous->kernel_outputs ? node->previous : NULL,
  };
  for (int i = 0; i < 2; i++) {
    const Group* group = candidates[i] ? &groups[candidates[i]->position] : NULL;
    if (group && group->size == node->outputs[0].tensor.size && group->count < MAX_STEPS) return candidates[i];
  }
  return node;
}

// A clamp of a result that nothing else uses joins that result's loop.
static bool absorb_clamp(Member* last, const Member* next) {
  Value** result = last ? &last->values[last->step.input_count] : NULL;
  if (!last || !last->clamped || !next->clamp || next->values[0] != *result || (*result)->uses > 1) return false;
  Clamp* clamp = last->clamp;
  if (!clamp) {
    last->step.params = last->clamp = next->clamp;
  } else if (next->clamp->low <= clamp->low && next->clamp->high > __builtin_fmaxf(clamp->low, 0)) {
    *clamp = (Clamp){clamp->low, __builtin_fminf(clamp->high, next->clamp->high), clamp->zero + next->clamp->zero};
  } else {
    return false;
  }
  last->step.loop = last->clamped;
  last->step.scalar_inputs = 0;
  *result = next->values[1];
  return true;
}

static void join(Node* node, Member* member, Group* groups) {
  Node* leader = choose_leader(node, member, groups);
  Group* group = &groups[leader->position];
  const bool is_absorbed = absorb_clamp(group->last, member);
  if (is_absorbed) {
    program_count(node->program, "absorb_clamp");
  } else {
    *(group->last ? &group->last->next : &group->first) = member;
    group->last = member;
    group->count++;
  }
  group->size = node->outputs[0].tensor.size;
  node->outputs[0].value->producer = leader;
  // From here on only the operands of the step count as uses.
  for (int32_t i = 0; i < node->input_count; i++) node_set_input(node, i, (Operand){0});
  for (int32_t i = 0; i < member->step.input_count && !is_absorbed; i++) {
    if (member->values[i]) member->values[i]->uses++;
  }
  if (leader == node) {
    node->input_count = node->output_count = node->kernel_inputs = node->kernel_outputs = 0;
  } else {
    node_unlink(node);
    program_count(node->program, leader->kernel_outputs ? "fuse_into_epilogue" : "fuse_into_chain");
  }
}

static int32_t reads_from(const Member* member, const Value* value) {
  int32_t reads = 0;
  for (; member; member = member->next) {
    for (int32_t i = 0; i < member->step.input_count; i++) reads += member->values[i] == value;
  }
  return reads;
}

// Gives a value, where it is made and in the steps from `member` on, a place that needs no data.
static void move_value(Member* member, const Value* value, Place place, int32_t buffer) {
  for (; member; member = member->next) {
    for (int32_t i = 0; i <= member->step.input_count; i++) {
      if (member->values[i] != value) continue;
      member->step.operands[i].place = place;
      member->step.operands[i].buffer = buffer;
    }
  }
}

// The host writes its result where a step's result will be, if only the steps up to that one need it.
static void place_host(Node* node, const Group* group) {
  Value* raw = node->outputs[0].value;
  move_value(group->first, raw, PLACE_HOST, 0);
  if (reads_from(group->first, raw) < raw->uses) return;
  for (Member* member = group->first; member; member = member->next) {
    Value* result = member->values[member->step.input_count];
    if (reads_from(member->next, raw) || reads_from(member, result) == result->uses || result->width != 4) continue;
    move_value(member, result, PLACE_HOST, 0);
    node->outputs[0].value = result;
    raw->uses = 0;
    return;
  }
}

// A result that only these steps read lives in a buffer, which is free again after its last reader.
static void place_buffers(const Group* group) {
  const Value* held[MAX_STEP_BUFFERS] = {0};
  for (Member* member = group->first; member; member = member->next) {
    int32_t free = 0;
    for (int32_t i = 0; i <= member->step.input_count; i++) {
      StepOperand* operand = &member->step.operands[i];
      Value* value = member->values[i];
      const bool is_buffered = i == member->step.input_count && reads_from(member, value) == value->uses;
      if (!is_buffered && operand->place != PLACE_STRETCHED) continue;
      while (held[free] && reads_from(member, held[free])) free++;
      operand->buffer = free++;
      if (!is_buffered) continue;
      held[operand->buffer] = value;
      move_value(member, value, PLACE_BUFFER, operand->buffer);
      value->uses = 0;
    }
  }
}

static bool extend(Program* program, Operand** operands, int32_t count, int32_t room) {
  Operand* extended = NULL;
  TAKE(program, extended, count + room);
  *operands = memcpy(extended, *operands, count * sizeof *extended);
  return true;
}

static bool attach_steps(Node* node, const Group* group) {
  Program* program = node->program;
  if (node->kernel_outputs) place_host(node, group);
  place_buffers(group);
  int32_t inputs = 0;
  for (const Member* member = group->first; member; member = member->next) inputs += member->step.input_count;
  TAKE(program, node->steps, 1);
  TAKE(program, node->steps->steps, group->count);
  TAKE(program, node->bindings, inputs + group->count);
  if (!extend(program, &node->inputs, node->input_count, inputs)) return false;
  if (!extend(program, &node->outputs, node->output_count, group->count)) return false;

  Steps* steps = node->steps;
  steps->size = group->size;
  for (const Member* member = group->first; member; member = member->next) {
    Step* step = &steps->steps[steps->count++];
    *step = member->step;
    steps->cycles += member->cycles;
    for (int32_t i = 0; i <= step->input_count; i++) {
      StepOperand* operand = &step->operands[i];
      Value* value = member->values[i];
      if (i < step->input_count && value && value->producer == node && value->uses) value->uses--;
      if (operand->place == PLACE_HOST || operand->place == PLACE_BUFFER) continue;
      node->bindings[node->binding_count++] = (Binding){operand, value, operand->data};
      if (i == step->input_count) {
        node->outputs[node->output_count++].value = value;
      } else if (value && value->producer != node) {
        node->inputs[node->input_count++].value = value;
      }
    }
  }
  if (!node->kernel_outputs) node->rows = (Rows){.length = 1, .multiple = 16};
  node->rows.cycles += steps->cycles * (float)node->rows.length;
  return true;
}

void fuse_steps(Program* program) {
  if (!program->last) return;
  Scratch scratch = {0};
  const size_t bytes = (program->last->position + 1) * sizeof(Group);
  Group* groups = scratch_take(&scratch, bytes);
  program->out_of_memory |= !groups;
  if (!groups) return;
  memset(groups, 0, bytes);
  FOR_EACH_NODE (node, program) {
    if (node->rows.obeys_steps) groups[node->position].size = node->outputs[0].tensor.size;
    Member* member = as_member(node);
    if (member) join(node, member, groups);
  }
  FOR_EACH_NODE (node, program) {
    if (groups[node->position].count && !attach_steps(node, &groups[node->position])) break;
  }
  scratch_clear(&scratch);
}
