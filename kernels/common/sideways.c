#include "kernels/common/sideways.h"

#include "engines/copy/copy.h"

// Up to this many elements, starting a row costs more than two transposed copies of it.
#define SHORT_ROW 32

bool are_narrow(const Shape* a, const Shape* b) {
  if (a->rank != 4) return false;
  const double width = max_i32(a->dims[2], b->dims[2]);
  return width * a->dims[3] <= SHORT_ROW && b->dims[1] > 4 * width;
}

// Swaps a tensor's height and width. If that moves elements, it gets scratch, and `upright` keeps its own data.
static Status turn(Scratch* scratch, Tensor* tensor, bool has_data, View* upright) {
  const int32_t axis = tensor->shape.rank - 3;
  int32_t* dims = tensor->shape.dims + axis;
  const int32_t height = dims[0];
  upright->data = NULL;
  if (has_data && tensor->size > 0 && height > 1 && dims[1] > 1) {
    const View view = view_of(tensor);
    *upright = view_permuted(&view, axis ? (int32_t[]){0, 2, 1, 3} : (int32_t[]){1, 0, 2});
    tensor->data = scratch_take(scratch, (double)tensor->size * view.width);
    if (!tensor->data) return FAILED;
  }
  dims[0] = dims[1];
  dims[1] = height;
  return OK;
}

Status run_sideways(const Op* op, Status run(Op*)) {
  Tensor inputs[MAX_INPUTS];
  Tensor output = *op_output(op, 0);
  View upright;
  for (int32_t i = 0; i < op->input_count; i++) {
    inputs[i] = op->inputs[i];
    if (inputs[i].shape.rank < 3) continue;
    TRY(turn(op->scratch, &inputs[i], !(op->kernel->inputs[i].accepts & UNREAD), &upright));
    if (upright.data) copy_view_out(inputs[i].data, &upright);
  }
  TRY(turn(op->scratch, &output, true, &upright));
  Op turned = *op;
  turned.inputs = inputs;
  turned.outputs = &output;
  TRY(run(&turned));
  const View result = view_of(&output);
  if (upright.data) copy_view(&upright, &result);
  return OK;
}
