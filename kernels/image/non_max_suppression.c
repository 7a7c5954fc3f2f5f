// NonMaxSuppressionV3, V4 and V5. Candidates leave a heap best first, and each is compared with the boxes kept so far.
// Vectors of floats pass over the boxes that are clearly too far away, and doubles decide on the rest.
#include "engines/copy/copy_plane.h"
#include "runtime/kernel.h"
#include "simd/simd.h"

typedef enum { INDICES, WITH_COUNT, WITH_SCORES } Outputs;

typedef struct {
  double score;
  int32_t index;
  int32_t compared;  // how many of the kept boxes have already lowered the score
} Candidate;

// Of equal scores, the lower index comes first.
static inline bool precedes(const Candidate* a, const Candidate* b) {
  return (a->score > b->score) | ((a->score == b->score) & (a->index < b->index));
}

// Puts `moved` into the subtree of `root`, in place of the root. Most belong near the leaves, so the gap goes all
// the way down first, with no branch to mispredict, and `moved` then climbs from there.
static void sift(Candidate* heap, int32_t count, int32_t root, Candidate moved) {
  int32_t gap = root;
  for (int32_t child = 2 * gap + 1; child < count; gap = child, child = 2 * gap + 1) {
    if (child + 1 < count) child += precedes(&heap[child + 1], &heap[child]);
    heap[gap] = heap[child];
  }
  for (; gap > root && precedes(&moved, &heap[(gap - 1) / 2]); gap = (gap - 1) / 2) heap[gap] = heap[(gap - 1) / 2];
  heap[gap] = moved;
}

enum { TOP, LEFT, BOTTOM, RIGHT, AREA, FIELDS };

typedef struct {
  float fields[FIELDS];
} Box;

// Four boxes, one in each lane.
typedef struct {
  _Alignas(16) float fields[FIELDS][4];
} BoxGroup;

static Box box_from_corners(const float* corners) {
  Box box;
  for (int axis = 0; axis < 2; axis++) {
    const bool flipped = corners[axis + 2] < corners[axis];
    box.fields[TOP + axis] = corners[flipped ? axis + 2 : axis];
    box.fields[BOTTOM + axis] = corners[flipped ? axis : axis + 2];
  }
  const double area = ((double)box.fields[BOTTOM] - box.fields[TOP]) * ((double)box.fields[RIGHT] - box.fields[LEFT]);
  // Near the ends of float's range the vector test is unsound; with NaN it passes over nothing.
  box.fields[AREA] = area == 0 || (area > 1e-25 && area < 1e37) ? (float)area : __builtin_nanf("");
  return box;
}

// Intersection over union. It is 0 for a box with no area, or with a corner that is not finite.
static double overlap(const Box* box, const BoxGroup* group, int lane) {
  double areas[2] = {1, 1};
  double shared = 1;
  for (int axis = 0; axis < 2; axis++) {
    const double low[2] = {box->fields[TOP + axis], group->fields[TOP + axis][lane]};
    const double high[2] = {box->fields[BOTTOM + axis], group->fields[BOTTOM + axis][lane]};
    const double length = (high[0] < high[1] ? high[0] : high[1]) - (low[0] > low[1] ? low[0] : low[1]);
    shared *= length > 0 ? length : 0;
    for (int i = 0; i < 2; i++) areas[i] *= high[i] - low[i];
  }
  const double ratio = shared / (areas[0] + areas[1] - shared);
  return ratio > 0 ? ratio : 0;
}

// Steps down from *group to `last`, until a group has boxes whose overlap with `box` may reach t, where
// `share` < t / (1 + t). Returns their lanes as bits, or 0 if there is no such group.
NOINLINE static uint32_t find_near(const Box* box, const BoxGroup* groups, int32_t* group, int32_t last, float share) {
  v128_t own[FIELDS];
  UNROLL for (int field = 0; field < FIELDS; field++) own[field] = splat(box->fields[field]);
  for (int32_t at = *group; at >= last; at--) {
    v128_t lengths[2];
    UNROLL for (int axis = 0; axis < 2; axis++) {
      lengths[axis] =
          wasm_f32x4_sub(wasm_f32x4_pmin(wasm_v128_load(groups[at].fields[BOTTOM + axis]), own[BOTTOM + axis]),
                         wasm_f32x4_pmax(wasm_v128_load(groups[at].fields[TOP + axis]), own[TOP + axis]));
    }
    const v128_t shared = wasm_f32x4_mul(wasm_f32x4_pmax(splat(0), lengths[0]), lengths[1]);
    const v128_t areas = wasm_f32x4_add(wasm_v128_load(groups[at].fields[AREA]), own[AREA]);
    const uint32_t near = wasm_i32x4_bitmask(wasm_f32x4_lt(shared, wasm_f32x4_mul(areas, splat(share)))) ^ 15;
    if (near) {
      *group = at;
      return near;
    }
  }
  return 0;
}

typedef struct {
  double overlap_limit;
  double score_limit;
  double decay;  // a score is multiplied by exp(decay * overlap^2) for each kept box
  float share;   // for find_near
  int32_t kept;
  BoxGroup* groups;
  int32_t* indices;
  float* scores;
} Selection;

// Applies the boxes kept since the candidate was last seen, newest first. Returns whether it stays in the running.
static bool survives(const Selection* selection, Candidate* candidate, const Box* box) {
  if (candidate->compared == selection->kept) return true;
  if (selection->overlap_limit == 0) return false;
  for (int32_t group = (selection->kept - 1) / 4;; group--) {
    const uint32_t near = find_near(box, selection->groups, &group, candidate->compared / 4, selection->share);
    if (!near) return true;
    for (int lane = 3; lane >= 0; lane--) {
      const int32_t other = 4 * group + lane;
      if (!(near >> lane & 1) || other >= selection->kept || other < candidate->compared) continue;
      const double ratio = overlap(box, &selection->groups[group], lane);
      if (ratio >= selection->overlap_limit) return false;
      if (selection->decay == 0 || ratio == 0) continue;
      candidate->score *= __builtin_exp(selection->decay * ratio * ratio);
      if (!(candidate->score > selection->score_limit)) return false;
    }
  }
}

static void keep(Selection* selection, const Candidate* candidate, const Box* box) {
  const int32_t at = selection->kept++;
  // The later lanes get copies, so that none is ever uninitialised.
  for (int field = 0; field < FIELDS; field++) {
    for (int lane = at % 4; lane < 4; lane++) selection->groups[at / 4].fields[field][lane] = box->fields[field];
  }
  selection->indices[at] = candidate->index;
  selection->scores[at] = (float)candidate->score;
}

static Status select_boxes(Op* op, Selection* selection, int32_t most) {
  const float* corners = op_input(op, 0)->data;
  const Tensor* scores = op_input(op, 1);
  Candidate* heap = NULL;
  SCRATCH(op->scratch, heap, scores->size);
  SCRATCH(op->scratch, selection->groups, divide_up(most, 4));
  SCRATCH(op->scratch, selection->indices, most);
  SCRATCH(op->scratch, selection->scores, most);
  int32_t count = 0;
  for (int32_t i = 0; i < scores->size; i++) {
    heap[count] = (Candidate){((const float*)scores->data)[i], i, 0};
    count += heap[count].score > selection->score_limit;
  }
  for (int32_t root = count / 2 - 1; root >= 0; root--) sift(heap, count, root, heap[root]);

  while (count > 0 && selection->kept < most) {
    Candidate best = heap[0];
    const Box box = box_from_corners(corners + 4 * best.index);
    const bool stays = survives(selection, &best, &box);
    const bool lowered = stays && best.score != heap[0].score;
    best.compared = selection->kept;
    if (stays && !lowered) keep(selection, &best, &box);
    if (!lowered) best = heap[--count];
    sift(heap, count, 0, best);
  }
  return OK;
}

// The number of boxes that are kept is the result's shape, so the selection is made here.
static Status prepare(Op* op) {
  const Shape* boxes = &op_input(op, 0)->shape;
  const Shape* scores = &op_input(op, 1)->shape;
  ENSURE(boxes->rank == 2 && boxes->dims[1] == 4, "boxes must have shape [n,4], but has %s", shape_text(boxes));
  ENSURE(shape_equal(scores, &SHAPE(boxes->dims[0])), "scores must have shape [%d], but has %s", boxes->dims[0],
         shape_text(scores));
  Selection* selection = OP_PLAN(op, Selection);
  *selection = (Selection){.overlap_limit = 0.5, .score_limit = -__builtin_inf()};
  double wanted = 0;
  double sigma = 0;
  TRY(attr_number(op, "maxOutputSize", &wanted));
  ENSURE(wanted >= 0, "maxOutputSize must be at least 0, but is %g", wanted);
  const int32_t most = wanted < INT32_MAX ? (int32_t)__builtin_ceil(wanted) : INT32_MAX;
  TRY(attr_number_or(op, "iouThreshold", &selection->overlap_limit));
  TRY(attr_number_or(op, "scoreThreshold", &selection->score_limit));
  TRY(attr_number_or(op, "softNmsSigma", &sigma));
  double least_overlap = selection->overlap_limit;
  ENSURE(least_overlap >= 0 && least_overlap <= 1, "iouThreshold must be in [0, 1], but is %g", least_overlap);
  ENSURE(sigma >= 0, "softNmsSigma must be at least 0, but is %g", sigma);
  if (sigma > 0) {
    selection->decay = -0.5 / sigma;
    // Below this overlap, the factor of a score rounds to 1.
    const double harmless = 1e-9 * __builtin_sqrt(sigma);
    if (harmless < least_overlap) least_overlap = harmless;
  }
  // The margin is far above the rounding of find_near's floats.
  selection->share = (float)(0.999 * least_overlap / (1 + least_overlap));
  TRY(select_boxes(op, selection, min_i32(most, boxes->dims[0])));

  const Outputs outputs = *(const Outputs*)op->kernel->row;
  TRY(op_declare_output(op, I32, SHAPE(attr_flag(op, "padToMaxOutputSize") ? most : selection->kept)));
  if (outputs == WITH_COUNT) return op_declare_output(op, I32, (Shape){0});
  return outputs == WITH_SCORES ? op_declare_output(op, F32, SHAPE(selection->kept)) : OK;
}

static Status run(Op* op) {
  const Selection* selection = OP_PLAN(op, Selection);
  const Outputs outputs = *(const Outputs*)op->kernel->row;
  const Tensor* indices = op_output(op, 0);
  const size_t bytes = sizeof(int32_t) * selection->kept;
  copy_bytes(indices->data, selection->indices, bytes);
  FILL_ZEROS((int32_t*)indices->data + selection->kept, indices->size - selection->kept);
  if (outputs == WITH_COUNT) *(int32_t*)op_output(op, 1)->data = selection->kept;
  if (outputs == WITH_SCORES) copy_bytes(op_output(op, 1)->data, selection->scores, bytes);
  return OK;
}

#define SUPPRESSION(Name, outputs, own_attr)                                                                     \
  KERNEL(Name, .inputs = {{"boxes", AS_F32}, {"scores", AS_F32}},                                                \
         .attrs = {"maxOutputSize", "iouThreshold", "scoreThreshold", own_attr}, .prepare = prepare, .run = run, \
         .row = &(const Outputs){outputs})

SUPPRESSION(NonMaxSuppressionV3, INDICES, NULL)
SUPPRESSION(NonMaxSuppressionV4, WITH_COUNT, "padToMaxOutputSize")
SUPPRESSION(NonMaxSuppressionV5, WITH_SCORES, "softNmsSigma")
