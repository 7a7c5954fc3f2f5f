#include "program/replay.h"

#include <string.h>

#include "base/blocks.h"
#include "base/poison.h"
#include "engines/nest.h"
#include "runtime/call.h"

// A run that may pause does so after about this much work. A longer op is cut.
#define PIECE_CYCLES 6e6F
#define USUAL_INPUTS 8

// NULL when memory runs out.
EXPORT(run_create) Run* run_create(const Program* program) {
  const size_t table_bytes = program->value_count * sizeof(void*);
  Run* run = block_allocate(sizeof *run + 2.0 * table_bytes);
  if (!run) return NULL;
  void** tables = memset(run + 1, 0, 2 * table_bytes);
  *run = (Run){program, program->first, 0, tables, tables + program->value_count};
  return run;
}

EXPORT(run_destroy) void run_destroy(Run* run) {
  for (int32_t i = 0; i < run->program->value_count; i++) block_release(run->blocks[i]);
  block_release(run);
}

// Gives a value its memory, unless it has it already.
static Status provide(Run* run, const Value* value) {
  void** block = &run->blocks[value->number];
  if (*block) return OK;
  if (value->whole) {
    TRY(provide(run, value->whole));
    run->data[value->number] = element_at(run->data[value->whole->number], value->offset, value->width);
    return OK;
  }
  if (value->overwrites) {
    *block = run->blocks[value->overwrites->number];
    run->blocks[value->overwrites->number] = NULL;
    block_reuse(*block);
  } else {
    *block = block_allocate_or_fail(value_bytes(value), run->program->options & OPTION_POISON);
  }
  run->data[value->number] = *block;
  return *block ? OK : FAILED;
}

static Status provide_outputs(Run* run, const Node* node) {
  status_set_kernel(node->kernel->name);
  for (int32_t i = 0; i < node->output_count; i++) {
    if (node->outputs[i].value) TRY(provide(run, node->outputs[i].value));
  }
  return OK;
}

// Checks the blocks of some operands for overruns, and frees those that die with this pass.
static Status release(Run* run, const Node* pass_end, const Operand* operands, int32_t count) {
  for (int32_t i = 0; i < count; i++) {
    const Value* value = operands[i].value;
    if (value && value->whole) value = value->whole;
    void** block = value ? &run->blocks[value->number] : NULL;
    if (!block || !*block) continue;
    if (run->program->options & OPTION_POISON) TRY(poison_check_slack(*block));
    if (value->last_use != pass_end) continue;
    block_release(*block);
    *block = NULL;
  }
  return OK;
}

static Status bind_steps(const Run* run, const Node* node, Scratch* scratch) {
  for (const Binding* binding = node->bindings; binding < node->bindings + node->binding_count; binding++) {
    binding->operand->data = binding->value ? run->data[binding->value->number] : binding->literal;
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

static Status run_kernel(const Run* run, const Node* node, Op* op, Span rows, bool* diverged) {
  Tensor usual_inputs[USUAL_INPUTS];
  op->inputs = usual_inputs;
  if (op->input_count > USUAL_INPUTS) SCRATCH(op->scratch, op->inputs, op->input_count);
  for (int32_t i = 0; i < op->input_count; i++) {
    op->inputs[i] = node->inputs[i].tensor;
    if (node->inputs[i].value) op->inputs[i].data = run->data[node->inputs[i].value->number];
  }
  const bool is_sliced = rows.end && !node->rows.obeys_band;
  if (is_sliced) keep_rows(&op->inputs[0], rows);
  if (node->rows.obeys_band) op->band = rows;
  op->out_stride = node->outputs[0].value ? node->outputs[0].value->stride : 0;
  op->steps = node->steps;
  op->padding_is_data = node->padding_is_data;
  TRY(op_prepare(op));
  *diverged = !is_sliced && !has_recorded_outputs(op, node);
  if (*diverged) return FAILED;

  bool has_work = false;
  for (int32_t i = 0; i < op->output_count; i++) {
    const Value* value = node->outputs[i].value;
    if (!value) continue;
    op->outputs[i].data =
        element_at(run->data[value->number], is_sliced ? rows.begin * node->rows.length : 0, value->width);
    has_work |= value->size > 0;
  }
  if (node->steps) {
    const Tensor* host = op_output(op, 0);
    node->steps->host = host->data;
    node->steps->channels = host->shape.dims[host->shape.rank - 1];
    node->steps->host_stride = op->out_stride ? op->out_stride : node->steps->channels;
  }
  return has_work ? op->kernel->run(op) : OK;
}

// Computes some rows of a node, as span_or_all reads them. On failure the op is still open.
static Status run_rows(const Run* run, const Node* node, Span rows, bool* diverged) {
  Op* op = op_begin(node->kernel, NULL, node->kernel_inputs, node->attrs, run->program->options);
  if (node->steps) TRY(bind_steps(run, node, op->scratch));
  if (node->steps && !node->kernel_outputs) {
    steps_run(node->steps, span_or_all(rows, node->steps->size));
  } else {
    TRY(run_kernel(run, node, op, rows, diverged));
  }
  TRY(op_check(op));
  op_finish();
  return OK;
}

// Moves what is still needed of each window to its start.
static void slide_windows(const Run* run, const Node* node, int32_t band) {
  const Turn* turn = &node->turns[band];
  for (int32_t i = 0; i < node->output_count; i++) {
    const Value* value = node->outputs[i].value;
    if (!value->window) continue;
    char* block = run->blocks[value->number];
    const char* kept = element_at(run->data[value->number], turn->kept, value->width);
    const int32_t count = turn->rows.begin * node->rows.length - turn->kept;
    if (kept != block) memmove(block, kept, (size_t)count * value->width);
    run->data[value->number] = element_at(block, -turn->kept, value->width);
  }
}

// These two do the next piece of a pass, and set `progress` to 0 when that was the last.

static Status run_band(Run* run, bool* diverged) {
  for (const Node* node = run->node; node != run->node->pass_end->next; node = node->next) {
    slide_windows(run, node, run->progress);
    const Span rows = node->turns[run->progress].rows;
    if (rows.begin < rows.end) TRY(run_rows(run, node, rows, diverged));
  }
  run->progress = (run->progress + 1) % run->node->bands;
  return OK;
}

static Status run_piece(Run* run, bool may_pause, bool* diverged) {
  const Node* node = run->node;
  const int32_t rows = node->rows.length ? node->outputs[0].value->size / node->rows.length : 0;
  const int32_t pieces = run->program->options & OPTION_SPLIT
                             ? min_i32(rows, 3)
                             : (int32_t)((float)rows * node->rows.cycles / PIECE_CYCLES);
  if (!may_pause || pieces < 2) return run_rows(run, node, (Span){0}, diverged);
  const int32_t count = min_i32(rows - run->progress, round_up(divide_up(rows, pieces), node->rows.multiple));
  TRY(run_rows(run, node, (Span){run->progress, run->progress + count}, diverged));
  run->progress = (run->progress + count) % rows;
  return OK;
}

static Status advance(Run* run, bool may_pause, bool* diverged) {
  Node* const last = run->node->pass_end;
  for (const Node* node = run->node; !run->progress && node != last->next; node = node->next)
    TRY(provide_outputs(run, node));
  TRY(run->node->turns ? run_band(run, diverged) : run_piece(run, may_pause, diverged));
  for (; !run->progress && run->node != last->next; run->node = run->node->next) {
    TRY(release(run, last, run->node->inputs, run->node->input_count));
    TRY(release(run, last, run->node->outputs, run->node->output_count));
  }
  return OK;
}

// Runs to the end, or with `may_pause` one piece of work. No op is open afterwards, so anything may run in between.
EXPORT(run_continue) RunOutcome run_continue(Run* run, bool may_pause) {
  while (run->node) {
    bool diverged = false;
    if (advance(run, may_pause, &diverged) != OK) {
      op_abandon();
      return diverged ? RUN_DIVERGED : RUN_FAILED;
    }
    if (may_pause && run->node) return RUN_PAUSED;
  }
  return RUN_DONE;
}
