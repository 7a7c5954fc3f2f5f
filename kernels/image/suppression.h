// Greedy suppression of overlapping boxes, best score first, within each class.
#pragma once

#include "runtime/op.h"

typedef struct {
  double overlap_limit;  // a box goes when its overlap with a kept one is above this
  bool drops_ties;       // or equal to it, as in tfjs's JavaScript; the limit must then be above 0
  double score_limit;    // only scores above this count
  double sigma;          // above 0, each kept box also lowers the scores of those that it overlaps
  int32_t most;          // kept boxes in all
  int32_t most_per_class;
} SuppressionRules;

// Reads the attributes `iouThreshold`, `scoreThreshold`, `softNmsSigma` and `dropsTies`.
Status read_thresholds(const Op* op, SuppressionRules* rules);

typedef struct {
  const float* scores;   // [count, classes]
  const float* corners;  // [count, classes, 4], or [count, 4] when the classes share their boxes
  int32_t count;
  int32_t classes;
  bool shared;
} Detections;

// The corners that belong to a place in `scores`.
static inline const float* corners_of(const Detections* detections, int32_t place) {
  return detections->corners + 4 * (detections->shared ? place / detections->classes : place);
}

// The kept boxes, best first. Of equal scores the earlier comes first.
typedef struct {
  int32_t count;
  int32_t* places;  // in `scores`
  float* scores;
} Kept;

// The result lies in scratch.
Status suppress(Scratch* scratch, const SuppressionRules* rules, const Detections* detections, Kept* kept);
