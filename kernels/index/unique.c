// Unique: the distinct slices along an axis in the order of their first occurrence, found by hashing.
// The two zeros are equal, and so are all NaNs.
#include "engines/copy/copy.h"
#include "engines/copy/gather.h"
#include "kernels/common/indices.h"
#include "runtime/kernel.h"

typedef struct {
  uint32_t hash;
  int32_t id;  // -1 in a free entry
} Entry;

// x is [outer, length, inner], in keys: bytes for bool, and else 32-bit words.
typedef struct {
  const Tensor* x;
  int32_t outer;
  int32_t length;
  int32_t inner;
  int32_t* ids;     // of each slice
  int32_t* firsts;  // the first slice with each id
  int32_t distinct;
  Entry* table;
  uint32_t capacity;  // a power of two
} Plan;

static inline uint32_t key_at(const Tensor* x, int32_t index) {
  if (x->dtype == BOOL) return ((const uint8_t*)x->data)[index];
  const uint32_t word = ((const uint32_t*)x->data)[index];
  if (!(x->dtype & (F32 | C64))) return word;
  const uint32_t magnitude = word & 0x7fffffff;
  return magnitude > 0x7f800000 ? 0x7fc00000 : magnitude == 0 ? 0 : word;
}

// One to one, so that slices of a single key are equal exactly when their hashes are.
static inline uint32_t mix(uint32_t x) {
  x = (x ^ x >> 16) * 0x9e3779b1U;
  x = (x ^ x >> 15) * 0x85ebca6bU;
  return x ^ x >> 16;
}

// Leaves each slice's hash where its id will be.
static void hash_slices(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Plan plan = *(const Plan*)context;
  const Tensor x = *plan.x;
  fill_elements(plan.ids + begin, &(int32_t){1}, 4, end - begin);
  for (int32_t outer = 0; outer < plan.outer; outer++) {
    for (int32_t slice = begin, index = (outer * plan.length + begin) * plan.inner; slice < end; slice++) {
      uint32_t hash = plan.ids[slice];
      for (int32_t i = 0; i < plan.inner; i++) hash = mix(hash + key_at(&x, index++));
      plan.ids[slice] = (int32_t)hash;
    }
  }
}

static bool slices_equal(const Plan* plan, int32_t a, int32_t b) {
  for (int32_t outer = 0; outer < plan->outer; outer++) {
    const int32_t in_a = (outer * plan->length + a) * plan->inner;
    const int32_t in_b = (outer * plan->length + b) * plan->inner;
    for (int32_t i = 0; i < plan->inner; i++) {
      if (key_at(plan->x, in_a + i) != key_at(plan->x, in_b + i)) return false;
    }
  }
  return true;
}

// The table grows with the distinct slices, so that it stays in cache when they are few.
static Status grow_table(Op* op, Plan* plan) {
  const uint32_t capacity = plan->capacity ? 4 * plan->capacity : 256;
  Entry* table = NULL;
  SCRATCH(op->scratch, table, capacity);
  fill_elements(table, &(Entry){0, -1}, sizeof(Entry), (int32_t)capacity);
  for (uint32_t i = 0; i < plan->capacity; i++) {
    if (plan->table[i].id < 0) continue;
    uint32_t at = plan->table[i].hash;
    while (table[at & (capacity - 1)].id >= 0) at++;
    table[at & (capacity - 1)] = plan->table[i];
  }
  plan->table = table;
  plan->capacity = capacity;
  return OK;
}

static Status assign_ids(Op* op, Plan* plan) {
  const bool hash_decides = plan->outer * plan->inner <= 1;
  for (int32_t slice = 0; slice < plan->length; slice++) {
    if ((uint32_t)plan->distinct >= plan->capacity / 2) TRY(grow_table(op, plan));
    const uint32_t hash = plan->ids[slice];
    for (uint32_t at = hash;; at++) {
      Entry* entry = &plan->table[at & (plan->capacity - 1)];
      if (entry->id < 0) {
        *entry = (Entry){hash, plan->distinct};
        plan->firsts[plan->distinct++] = slice;
      } else if (entry->hash != hash || !(hash_decides || slices_equal(plan, plan->firsts[entry->id], slice))) {
        continue;
      }
      plan->ids[slice] = entry->id;
      break;
    }
  }
  return OK;
}

static Status prepare(Op* op) {
  const Tensor* x = op_input(op, 0);
  Shape shape = x->shape;
  int32_t axis = 0;
  TRY(attr_axis_or(op, "axis", shape.rank, &axis));
  Plan* plan = OP_PLAN(op, Plan);
  *plan = (Plan){x, .length = shape.dims[axis]};
  if (x->size > 0) {
    plan->outer = shape_product(&shape, 0, axis);
    plan->inner = shape_product(&shape, axis + 1, shape.rank) * (x->dtype == C64 ? 2 : 1);
  }
  SCRATCH(op->scratch, plan->ids, 2.0 * plan->length);
  plan->firsts = plan->ids + plan->length;
  parallel_for(plan->length, 1 + 8 * (float)plan->outer * (float)plan->inner, hash_slices, plan);
  TRY(assign_ids(op, plan));
  shape.dims[axis] = plan->distinct;
  TRY(op_declare_output(op, x->dtype, shape));
  return op_declare_output(op, I32, SHAPE(plan->length));
}

static Status run(Op* op) {
  const Plan* plan = OP_PLAN(op, Plan);
  copy_bytes(op_output(op, 1)->data, plan->ids, 4 * (size_t)plan->length);
  if (plan->x->size == 0) return OK;
  gather_slices(&(Gather){.to = op_output(op, 0)->data,
                          .from = plan->x->data,
                          .indices = plan->firsts,
                          .batches = 1,
                          .outer = plan->outer,
                          .length = plan->length,
                          .count = plan->distinct,
                          .slice_bytes = (size_t)plan->inner * (plan->x->dtype == BOOL ? 1 : 4)});
  return OK;
}

KERNEL(Unique, .inputs = {{"x", ANY_DTYPE | COMPARED}}, .attrs = {"axis"}, .is_sized_by_values = true,
       .prepare = prepare, .run = run)
