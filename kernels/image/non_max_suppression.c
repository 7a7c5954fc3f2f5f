// NonMaxSuppressionV3, V4 and V5, and CombinedNonMaxSuppression.
#include "engines/copy/copy.h"
#include "kernels/image/suppression.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef enum { INDICES, WITH_COUNT, WITH_SCORES } Outputs;

// The number of boxes that are kept is the result's shape, so the selection is made here.
static Status prepare(Op* op) {
  const Shape* boxes = &op_input(op, 0)->shape;
  const Shape* scores = &op_input(op, 1)->shape;
  ENSURE(boxes->rank == 2 && boxes->dims[1] == 4, "boxes must have shape [n,4], but has %s", shape_text(boxes));
  ENSURE(shape_equal(scores, &SHAPE(boxes->dims[0])), "scores must have shape [%d], but has %s", boxes->dims[0],
         shape_text(scores));
  double wanted = 0;
  TRY(attr_number(op, "maxOutputSize", &wanted));
  ENSURE(wanted >= 0, "maxOutputSize must be at least 0, but is %s", number_text(wanted));
  SuppressionRules rules;
  TRY(read_thresholds(op, &rules));
  rules.most = rules.most_per_class = wanted < INT32_MAX ? (int32_t)__builtin_ceil(wanted) : INT32_MAX;
  Kept* kept = OP_PLAN(op, Kept);
  const Detections detections = {op_input(op, 1)->data, op_input(op, 0)->data, boxes->dims[0], .classes = 1};
  TRY(suppress(op->scratch, &rules, &detections, kept));

  const Outputs outputs = *(const Outputs*)op->kernel->row;
  TRY(op_declare_output(op, I32, SHAPE(attr_flag(op, "padToMaxOutputSize") ? rules.most : kept->count)));
  if (outputs == WITH_COUNT) return op_declare_output(op, I32, (Shape){0});
  return outputs == WITH_SCORES ? op_declare_output(op, F32, SHAPE(kept->count)) : OK;
}

static Status run(Op* op) {
  const Kept* kept = OP_PLAN(op, Kept);
  const Outputs outputs = *(const Outputs*)op->kernel->row;
  const Tensor* indices = op_output(op, 0);
  const size_t bytes = sizeof(int32_t) * kept->count;
  copy_bytes(indices->data, kept->places, bytes);
  FILL_ZEROS((int32_t*)indices->data + kept->count, indices->size - kept->count);
  if (outputs == WITH_COUNT) *(int32_t*)op_output(op, 1)->data = kept->count;
  if (outputs == WITH_SCORES) copy_bytes(op_output(op, 1)->data, kept->scores, bytes);
  return OK;
}

#define SUPPRESSION(Name, outputs, own_attr)                                                  \
  KERNEL(Name, .inputs = {{"boxes", AS_F32}, {"scores", AS_F32}},                             \
         .attrs = {"maxOutputSize", "iouThreshold", "scoreThreshold", "dropsTies", own_attr}, \
         .is_sized_by_values = true, .prepare = prepare, .run = run, .row = &(const Outputs){outputs})

SUPPRESSION(NonMaxSuppressionV3, INDICES, NULL)
SUPPRESSION(NonMaxSuppressionV4, WITH_COUNT, "padToMaxOutputSize")
SUPPRESSION(NonMaxSuppressionV5, WITH_SCORES, "softNmsSigma")

enum { BOXES, SCORES, CLASSES, COUNTS };

// The results are padded with zeros, so their shapes do not depend on the values.
static Status prepare_combined(Op* op) {
  TRY(op_expect_rank(op, SCORES, 3));
  const Shape* boxes = &op_input(op, BOXES)->shape;
  const int32_t* dims = op_input(op, SCORES)->shape.dims;
  ENSURE(shape_equal(boxes, &SHAPE(dims[0], dims[1], boxes->dims[2] == 1 ? 1 : dims[2], 4)),
         "boxes must have shape [%d,%d,1,4] or [%d,%d,%d,4], but has %s", dims[0], dims[1], dims[0], dims[1], dims[2],
         shape_text(boxes));
  SuppressionRules* rules = OP_PLAN(op, SuppressionRules);
  TRY(read_thresholds(op, rules));
  TRY(attr_int(op, "maxOutputSizePerClass", 0, &rules->most_per_class));
  TRY(attr_int(op, "maxTotalSize", 0, &rules->most));
  if (attr_flag(op, "padPerClass") && (int64_t)rules->most_per_class * dims[2] < rules->most) {
    rules->most = rules->most_per_class * dims[2];
  }
  TRY(op_declare_output(op, F32, SHAPE(dims[0], rules->most, 4)));
  for (int i = SCORES; i <= CLASSES; i++) TRY(op_declare_output(op, F32, SHAPE(dims[0], rules->most)));
  return op_declare_output(op, I32, SHAPE(dims[0]));
}

static Status run_combined(Op* op) {
  const SuppressionRules* rules = OP_PLAN(op, SuppressionRules);
  const Tensor* boxes = op_input(op, BOXES);
  const Tensor* scores = op_input(op, SCORES);
  const int32_t* dims = scores->shape.dims;
  const bool clips = attr_flag(op, "clipBoxes");
  for (int i = BOXES; i <= COUNTS; i++) zero_tensor(op_output(op, i));
  Detections image = {scores->data, boxes->data, dims[1], dims[2], .shared = boxes->shape.dims[2] == 1};
  for (int32_t i = 0; i < dims[0] && scores->size > 0; i++) {
    const void* mark = scratch_mark(op->scratch);
    Kept kept;
    TRY(suppress(op->scratch, rules, &image, &kept));
    for (int32_t j = 0, at = i * rules->most; j < kept.count; j++, at++) {
      const v128_t corners = wasm_v128_load(corners_of(&image, kept.places[j]));
      ((v128_t*)op_output(op, BOXES)->data)[at] = clips ? clamp_f32(corners, splat(0), splat(1)) : corners;
      ((float*)op_output(op, SCORES)->data)[at] = kept.scores[j];
      ((float*)op_output(op, CLASSES)->data)[at] = (float)(kept.places[j] % image.classes);
    }
    ((int32_t*)op_output(op, COUNTS)->data)[i] = kept.count;
    TRY(scratch_release(op->scratch, mark));
    image.scores += scores->size / dims[0];
    image.corners += boxes->size / dims[0];
  }
  return OK;
}

KERNEL(CombinedNonMaxSuppression, .inputs = {{"boxes", AS_F32}, {"scores", AS_F32}},
       .attrs = {"maxOutputSizePerClass", "maxTotalSize", "iouThreshold", "scoreThreshold", "padPerClass", "clipBoxes"},
       .prepare = prepare_combined, .run = run_combined)
