// In a program, the parts of a concat are written straight into their places.
#include "engines/copy/copy.h"
#include "program/rules.h"

// Shorter rows would share cache lines between parts, which a concat's own tiles avoid.
#define MIN_ROW 16

// Copies a part that cannot be made in its place. Its last axis is the row.
static Status prepare_copy(Op* op) { return op_declare_output(op, op_input(op, 0)->dtype, op_input(op, 0)->shape); }

static Status run_copy(Op* op) {
  const View from = view_of(op_input(op, 0));
  View to = view_of(op_output(op, 0));
  if (op->out_stride) to.strides[0] = op->out_stride;
  copy_view(&to, &from);
  return OK;
}

static const Kernel COPY_PART = {.name = "Concat", .inputs = {{"", NUMERIC}}, .prepare = prepare_copy, .run = run_copy};

static bool can_be_made_in_place(const Value* part, int32_t rows) {
  const Node* producer = part->producer;
  // The result of another such concat is not its producer's output.
  if (!producer || part->uses > 1 || producer->outputs[0].value != part || producer->output_count > 1) return false;
  const Shape* shape = &producer->outputs[0].tensor.shape;
  return rows == 1 || (producer->rows.obeys_out_stride && shape->dims[shape->rank - 1] == part->size / rows);
}

static Value* copy_part(Node* concat, const Operand* part, int32_t rows) {
  Operand matrix = *part;
  matrix.tensor.shape = SHAPE(rows, part->tensor.size / rows);
  Node* copy = program_add_node(concat->program, concat->previous, &COPY_PART, 1, 1);
  Value* value = program_add_value(concat->program, part->value->width, part->value->size);
  if (!copy || !value) return NULL;
  copy->position = concat->position;
  node_set_input(copy, 0, matrix);
  node_set_output(copy, 0, (Operand){value, matrix.tensor});
  return value;
}

static bool write_into_concat(Node* concat) {
  const Operand* whole = &concat->outputs[0];
  const Op* op = whole->tensor.size > 0 ? node_prepare(concat) : NULL;
  int32_t axis = 0;
  if (!op || attr_axis_or(op, "axis", whole->tensor.shape.rank, &axis) != OK) return false;
  const int32_t rows = shape_product(&whole->tensor.shape, 0, axis);
  int32_t saved = 0;
  for (const Operand* part = concat->inputs; part < concat->inputs + concat->input_count; part++) {
    if (part->tensor.dtype != whole->tensor.dtype || part->tensor.size / rows < MIN_ROW) return false;
    if (can_be_made_in_place(part->value, rows)) saved += part->tensor.size;
  }
  if (saved < whole->tensor.size / 4) return false;

  for (int32_t i = 0, offset = 0; i < concat->input_count; i++) {
    const Operand* part = &concat->inputs[i];
    Value* value = can_be_made_in_place(part->value, rows) ? part->value : copy_part(concat, part, rows);
    if (!value) return false;
    value->whole = whole->value;
    value->offset = offset;
    value->stride = rows > 1 ? whole->tensor.size / rows : 0;
    offset += value->size / rows;
    if (i == 0 || value->producer->position < whole->value->producer->position)
      whole->value->producer = value->producer;
  }
  node_remove(concat);
  return true;
}

LATE_RULE(Concat, write_into_concat)
