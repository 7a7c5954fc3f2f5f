// Candidates leave a heap best first, and each is compared with the boxes of its class that are kept so far. Vectors of
// floats pass over the boxes that are clearly too far away, and doubles decide on the rest.
#include "kernels/image/suppression.h"

#include "engines/copy/copy_plane.h"
#include "runtime/attr.h"
#include "simd/simd.h"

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

// Steps down from *group to `last`, until a group has boxes whose overlap with `box` may exceed t, where
// `share` <= t / (1 + t). Returns their lanes as bits, or 0 if there is no such group.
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
    const uint32_t near = wasm_i32x4_bitmask(wasm_f32x4_le(shared, wasm_f32x4_mul(areas, splat(share)))) ^ 15;
    if (near) {
      *group = at;
      return near;
    }
  }
  return 0;
}

// The kept boxes of one class.
typedef struct {
  SuppressionRules rules;
  float share;  // for find_near
  int32_t kept;
  BoxGroup* groups;
} Selection;

static bool is_too_close(const SuppressionRules* rules, double ratio) {
  if (rules->drops_ties) return ratio >= rules->overlap_limit;
  // In float32, so that an overlap of 7 in 10 equals the threshold 0.7, also when that comes from a graph.
  return (float)ratio > (float)rules->overlap_limit;
}

// Applies the boxes kept since the candidate was last seen, newest first. Returns whether it stays in the running.
static bool survives(const Selection* selection, Candidate* candidate, const Box* box) {
  const SuppressionRules* rules = &selection->rules;
  if (selection->kept == rules->most_per_class) return false;
  if (candidate->compared == selection->kept) return true;
  for (int32_t group = (selection->kept - 1) / 4;; group--) {
    const uint32_t near = find_near(box, selection->groups, &group, candidate->compared / 4, selection->share);
    if (!near) return true;
    for (int lane = 3; lane >= 0; lane--) {
      const int32_t other = 4 * group + lane;
      if (!(near >> lane & 1) || other >= selection->kept || other < candidate->compared) continue;
      const double ratio = overlap(box, &selection->groups[group], lane);
      if (is_too_close(rules, ratio)) return false;
      if (rules->sigma == 0 || ratio == 0) continue;
      candidate->score *= __builtin_exp(-0.5 / rules->sigma * ratio * ratio);
      if (!(candidate->score > rules->score_limit)) return false;
    }
  }
}

static void keep(Selection* selection, const Box* box) {
  const int32_t at = selection->kept++;
  // The later lanes get copies, so that none is ever uninitialised.
  for (int field = 0; field < FIELDS; field++) {
    for (int lane = at % 4; lane < 4; lane++) selection->groups[at / 4].fields[field][lane] = box->fields[field];
  }
}

static float share_for(const SuppressionRules* rules) {
  double least_overlap = rules->overlap_limit;
  // Below this overlap, the factor of a score rounds to 1.
  const double harmless = 1e-9 * __builtin_sqrt(rules->sigma);
  if (rules->sigma > 0 && harmless < least_overlap) least_overlap = harmless;
  // The margin is far above the rounding of find_near's floats.
  return (float)(0.999 * least_overlap / (1 + least_overlap));
}

static Status gather_candidates(Scratch* scratch, const Detections* detections, double score_limit, Candidate** heap,
                                int32_t* count) {
  const float* scores = detections->scores;
  const int32_t places = detections->count * detections->classes;
  // The highest float32 that is not above the limit.
  float limit = (float)score_limit;
  if (limit > score_limit) limit = __builtin_nextafterf(limit, -__builtin_inff());
  int32_t found = 0;
  for (int32_t i = 0; i < places; i++) found += scores[i] > limit;
  SCRATCH(scratch, *heap, found);
  *count = 0;
  for (int32_t i = 0; i < places; i += 4) {
    uint32_t above = wasm_i32x4_bitmask(wasm_f32x4_gt(wasm_v128_load(scores + i), splat(limit)));
    for (; above && *count < found; above &= above - 1) {
      const int32_t place = i + __builtin_ctz(above);
      (*heap)[(*count)++] = (Candidate){scores[place], place, 0};
    }
  }
  for (int32_t root = found / 2 - 1; root >= 0; root--) sift(*heap, found, root, (*heap)[root]);
  return OK;
}

Status suppress(Scratch* scratch, const SuppressionRules* rules, const Detections* detections, Kept* kept) {
  Candidate* heap = NULL;
  int32_t count = 0;
  TRY(gather_candidates(scratch, detections, rules->score_limit, &heap, &count));
  const int32_t most = min_i32(rules->most, count);
  const int32_t groups_per_class = divide_up(min_i32(min_i32(most, rules->most_per_class), detections->count), 4);
  BoxGroup* groups = NULL;
  int32_t* kept_by_class = NULL;
  SCRATCH(scratch, groups, (double)groups_per_class * detections->classes);
  SCRATCH(scratch, kept_by_class, detections->classes);
  FILL_ZEROS(kept_by_class, detections->classes);
  SCRATCH(scratch, kept->places, most);
  SCRATCH(scratch, kept->scores, most);

  Selection selection = {*rules, share_for(rules), 0, NULL};
  for (kept->count = 0; count > 0 && kept->count < most;) {
    Candidate best = heap[0];
    const int32_t label = best.index % detections->classes;
    selection.kept = kept_by_class[label];
    selection.groups = groups + label * groups_per_class;
    const Box box = box_from_corners(corners_of(detections, best.index));
    const bool stays = survives(&selection, &best, &box);
    const bool lowered = stays && best.score != heap[0].score;
    best.compared = selection.kept;
    if (stays && !lowered) {
      keep(&selection, &box);
      kept_by_class[label]++;
      kept->places[kept->count] = best.index;
      kept->scores[kept->count++] = (float)best.score;
    }
    if (!lowered) best = heap[--count];
    sift(heap, count, 0, best);
  }
  return OK;
}

Status read_thresholds(const Op* op, SuppressionRules* rules) {
  double overlap_limit = 0.5;
  *rules = (SuppressionRules){.score_limit = -__builtin_inf()};
  TRY(attr_number_or(op, "iouThreshold", &overlap_limit));
  TRY(attr_number_or(op, "scoreThreshold", &rules->score_limit));
  TRY(attr_number_or(op, "softNmsSigma", &rules->sigma));
  ENSURE(overlap_limit >= 0 && overlap_limit <= 1, "iouThreshold must be in [0, 1], but is %s",
         number_text(overlap_limit));
  ENSURE(rules->sigma >= 0, "softNmsSigma must be at least 0, but is %s", number_text(rules->sigma));
  rules->overlap_limit = overlap_limit;
  rules->drops_ties = attr_flag(op, "dropsTies");
  ENSURE(overlap_limit > 0 || !rules->drops_ties, "dropsTies needs an iouThreshold above 0");
  return OK;
}
