#include "program/replay.h"

#include <string.h>

#include "base/blocks.h"
#include "base/poison.h"
#include "engines/nest.h"
#include "runtime/call.h"

// A replay that may pause does so after about this much work. A longer op is cut.
#define PORTION_CYCLES 6e6F
#define USUAL_INPUTS 8

// NULL when memory runs out.
EXPORT(replay_create) Replay* replay_create(const Program* program) {
  const size_t table_bytes = program->value_count * sizeof(void*);
  Replay* replay = block_allocate(sizeof *replay + 2.0 * table_bytes);
  if (!replay) return NULL;
  void** tables = memset(replay + 1, 0, 2 * table_bytes);
  *replay = (Replay){program, program->first, 0, tables, tables + program->value_count};
  return replay;
}

EXPORT(replay_destroy) void replay_destroy(Replay* replay) {
  for (int32_t i = 0; i < replay->program->value_count; i++) block_release(replay->blocks[i]);
  block_release(replay);
}

// Gives a value its memory, unless it has it already.
static Status provide(Replay* replay, const Value* value) {
  void** block = &replay->blocks[value->number];
  if (*block) return OK;
  if (value->whole) {
    TRY(provide(replay, value->whole));
    replay->data[value->number] = element_at(replay->data[value->whole->number], value->offset, value->width);
    return OK;
  }
  if (value->overwrites) {
    *block = replay->blocks[value->overwrites->number];
    replay->blocks[value->overwrites->number] = NULL;
    block_reuse(*block);
  } else {
    *block = block_allocate_or_fail(value_bytes(value), replay->program->options & OPTION_POISON);
  }
  replay->data[value->number] = *block;
  return *block ? OK : FAILED;
}

static Status provide_outputs(Replay* replay, const Node* node) {
  status_set_kernel(node->kernel->name);
  for (int32_t i = 0; i < node->output_count; i++) {
    if (node->outputs[i].value) TRY(provide(replay, node->outputs[i].value));
  }
  return OK;
}

// Checks the blocks of some operands for overruns, and frees those that die with this pass.
static Status release(Replay* replay, const Node* pass_end, const Operand* operands, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const Value* value = operands[i].value;
    if (value && value->whole) value = value->whole;
    void** block = value ? &replay->blocks[value->number] : NULL;
    if (!block || !*block) continue;
    if (replay->program->options & OPTION_POISON) TRY(poison_check_slack(*block));
    if (value->last_use != pass_end) continue;
    block_release(*block);
    *block = NULL;
  }
  return OK;
}

static Status bind_steps(const Replay* replay, const Node* node, Scratch* scratch) {
  for (const Binding* binding = node->bindings; binding < node->bindings + node->binding_count; binding++) {
    binding->operand->data = binding->value ? replay->data[binding->value->number] : binding->literal;
  }
  return steps_tile(node->steps, scratch);
}

// Makes a tensor whose last axis is the row hold only some rows.
static void keep_rows(Tensor* tensor, Span rows) {
  Shape* shape = &tensor->shape;
  const int32_t length = shape->dims[shape->rank - 1];
  for (int32_t axis = 0; axis < shape->rank - 1; axis++) shape->dims[axis] = axis ? 1 : rows.end - rows.begin;
  tensor->size = (rows.end - rows.begin) * length;
  tensor->data = element_at(tensor->data, rows.begin * length, dtype_width(tensor->dtype));
}

static bool has_recorded_outputs(const Op* op, const Node* node) {
  bool same = op->output_count == node->kernel_outputs;
  for (int32_t i = 0; same && i < op->output_count; i++) {
    const Tensor* recorded = &node->outputs[i].tensor;
    same =
        shape_equal(&op->outputs[i].shape, &recorded->shape) && (op->outputs[i].alias < 0) == !!node->outputs[i].value;
  }
  return same;
}

static Status run_kernel(const Replay* replay, const Node* node, Op* op, Span rows, bool* diverged) {
  Tensor usual_inputs[USUAL_INPUTS];
  op->inputs = usual_inputs;
  if (op->input_count > USUAL_INPUTS) SCRATCH(op->scratch, op->inputs, op->input_count);
  for (int32_t i = 0; i < op->input_count; i++) {
    op->inputs[i] = node->inputs[i].tensor;
    if (node->inputs[i].value) op->inputs[i].data = replay->data[node->inputs[i].value->number];
  }
  const bool is_partial = rows.end && !node->rows.obeys_band;
  if (is_partial) keep_rows(&op->inputs[0], rows);
  if (node->rows.obeys_band) op->band = rows;
  op->out_stride = node->outputs[0].value ? node->outputs[0].value->stride : 0;
  op->steps = node->steps;
  TRY(op_prepare(op));
  *diverged = !is_partial && !has_recorded_outputs(op, node);
  if (*diverged) return FAILED;

  bool has_work = false;
  for (int32_t i = 0; i < op->output_count; i++) {
    const Value* value = node->outputs[i].value;
    if (!value) continue;
    op->outputs[i].data =
        element_at(replay->data[value->number], is_partial ? rows.begin * node->rows.length : 0, value->width);
    has_work |= value->size > 0;
  }
  return has_work ? op->kernel->run(op) : OK;
}

// Computes some rows of a node, as span_or_all reads them. On failure the op is still open.
static Status run_rows(const Replay* replay, const Node* node, Span rows, bool* diverged) {
  Op* op = op_begin(node->kernel, NULL, node->kernel_inputs, node->attrs, replay->program->options);
  if (node->steps) TRY(bind_steps(replay, node, op->scratch));
  if (node->steps && !node->kernel_outputs) {
    steps_run(node->steps, span_or_all(rows, node->steps->size));
  } else {
    TRY(run_kernel(replay, node, op, rows, diverged));
  }
  TRY(op_check(op));
  op_finish();
  return OK;
}

// Moves what is still needed of each window to its start.
static void slide_windows(const Replay* replay, const Node* node, int32_t band) {
  const Turn* turn = &node->turns[band];
  for (int32_t i = 0; i < node->output_count; i++) {
    const Value* value = node->outputs[i].value;
    if (!value->window) continue;
    char* block = replay->blocks[value->number];
    const char* kept = element_at(replay->data[value->number], turn->kept, value->width);
    const int32_t count = turn->rows.begin * node->rows.length - turn->kept;
    if (kept != block) memmove(block, kept, (size_t)count * value->width);
    replay->data[value->number] = element_at(block, -turn->kept, value->width);
  }
}

// These two do the next portion of a pass, and set `progress` to 0 when that was the last.

static Status run_band(Replay* replay, bool* diverged) {
  for (const Node* node = replay->node; node != replay->node->pass_end->next; node = node->next) {
    slide_windows(replay, node, replay->progress);
    const Span rows = node->turns[replay->progress].rows;
    if (rows.begin < rows.end) TRY(run_rows(replay, node, rows, diverged));
  }
  replay->progress = (replay->progress + 1) % replay->node->bands;
  return OK;
}

static Status run_portion(Replay* replay, bool may_pause, bool* diverged) {
  const Node* node = replay->node;
  const int32_t rows = node->rows.length ? node->outputs[0].value->size / node->rows.length : 0;
  const int32_t wanted = (int32_t)((float)rows * node->rows.cycles / PORTION_CYCLES);
  const int32_t portions =
      replay->program->options & OPTION_SPLIT ? min_i32(rows, 3) : min_i32(wanted, rows / max_i32(1, node->rows.least));
  if (!may_pause || portions < 2) return run_rows(replay, node, (Span){0}, diverged);
  const int32_t count = min_i32(rows - replay->progress, round_up(divide_up(rows, portions), node->rows.multiple));
  TRY(run_rows(replay, node, (Span){replay->progress, replay->progress + count}, diverged));
  replay->progress = (replay->progress + count) % rows;
  return OK;
}

static Status advance(Replay* replay, bool may_pause, bool* diverged) {
  Node* const last = replay->node->pass_end;
  for (const Node* node = replay->node; !replay->progress && node != last->next; node = node->next)
    TRY(provide_outputs(replay, node));
  TRY(replay->node->turns ? run_band(replay, diverged) : run_portion(replay, may_pause, diverged));
  for (; !replay->progress && replay->node != last->next; replay->node = replay->node->next) {
    TRY(release(replay, last, replay->node->inputs, replay->node->input_count));
    TRY(release(replay, last, replay->node->outputs, replay->node->output_count));
  }
  return OK;
}

// Runs to the end, or with `may_pause` one portion of work. No op is open afterwards, so anything may run in between.
EXPORT(replay_continue) ReplayOutcome replay_continue(Replay* replay, bool may_pause) {
  while (replay->node) {
    bool diverged = false;
    if (advance(replay, may_pause, &diverged) != OK) {
      op_abandon();
      return diverged ? REPLAY_DIVERGED : REPLAY_FAILED;
    }
    if (may_pause && replay->node) return REPLAY_PAUSED;
  }
  return REPLAY_DONE;
}
