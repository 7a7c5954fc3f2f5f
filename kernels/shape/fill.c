// The kernels that give every element one value.
#include "engines/copy/copy_plane.h"
#include "kernels/common/element.h"
#include "runtime/kernel.h"

typedef struct {
  Element element;
  int32_t width;
} Plan;

static Status declare_filled(Op* op, DType dtype, Shape shape, Element element) {
  *OP_PLAN(op, Plan) = (Plan){element, dtype_width(dtype)};
  return op_declare_output(op, dtype, shape);
}

static Status prepare_fill(Op* op) {
  Shape shape;
  TRY(attr_shape(op, "shape", &shape));
  const Attr* value = attr_get(op, "value");
  ENSURE(value->kind != ATTR_ABSENT || value->given == GIVEN_AS_NULL, "the attribute value is missing");
  DType dtype = attr_is_text(value) ? STRING : value->given == GIVEN_AS_BOOL ? BOOL : F32;
  TRY(attr_dtype_or(op, "dtype", &dtype));
  Element element;
  TRY(attr_element_or(op, "value", dtype, 0, &element));
  return declare_filled(op, dtype, shape, element);
}

static Status prepare_like(Op* op, double value) {
  const Tensor* x = op_input(op, 0);
  return declare_filled(op, x->dtype, x->shape, element_of(value, x->dtype));
}

static Status prepare_ones(Op* op) { return prepare_like(op, 1); }
static Status prepare_zeros(Op* op) { return prepare_like(op, 0); }

static void fill_loop(int32_t count, void* out, UNUSED const void* const* inputs, UNUSED uint32_t scalars,
                      const void* params) {
  const Plan* plan = params;
  fill_elements(out, &plan->element, plan->width, count);
}

static bool choose_loop(const Op* op, Elementwise* loop) {
  *loop = (Elementwise){.how = {.loop = fill_loop, .params = op->plan, .cycles = 0.25F}};
  return true;
}

KERNEL(Fill, .attrs = {"shape", "value", "dtype"}, .prepare = prepare_fill, .run = op_run_elementwise,
       .elementwise = choose_loop)
KERNEL(OnesLike, .inputs = {{"x", NUMERIC | UNREAD}}, .prepare = prepare_ones, .run = op_run_elementwise,
       .elementwise = choose_loop)
KERNEL(ZerosLike, .inputs = {{"x", ANY_DTYPE | UNREAD}}, .prepare = prepare_zeros, .run = op_run_elementwise,
       .elementwise = choose_loop)
