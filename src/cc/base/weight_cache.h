// Keeps weights in the layout that a microkernel reads, for as long as their tensor lives.
//
// A tensor is cached the second time that one layout of it is asked for, so what is used only once never
// enters. The cache holds at most a quarter of the heap's limit and four layouts of a tensor.
//
// When it is full, a newcomer displaces only entries whose next use is overdue. So a model that is too large keeps the
// part that fits, where dropping the least recently used entry would drop each one just before its turn.
#pragma once

#include "base/base.h"

// All that the packed bytes depend on, besides the tensor's buffer.
typedef struct {
  const void* format;  // any address that is unique to the packing routine
  int32_t params[8];
} WeightLayout;

typedef struct {
  void* data;      // NULL when the weights are not cached: the caller then packs them into scratch
  bool is_packed;  // when false, the caller must fill `data` before the op ends
} CachedWeights;

// `weights` is the data of an input tensor. The result stays valid until the op ends. If one layout is asked for with
// different `bytes`, the shorter must be the start of the longer, and only the longest is kept.
CachedWeights weight_cache_get(const void* weights, WeightLayout layout, double bytes);

// Drops all that was packed from one block.
void weight_cache_forget(const void* weights);

// Drops all but what the running op uses.
void weight_cache_drop_unused(void);

// Drops what the running op used, which it may have left half packed.
void weight_cache_abandon_op(void);

// Tells the cache that the op which ran has ended.
void weight_cache_end_op(void);
