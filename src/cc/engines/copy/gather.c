#include "engines/copy/gather.h"

#include "base/parallel.h"
#include "engines/copy/copy.h"
#include "engines/copy/copy_run.h"

ALWAYS_INLINE void gather_runs(const Gather* gather, int32_t begin, int32_t end, RunClass class) {
  const size_t bytes = class == RUN_1 ? 1 : class == RUN_4 ? 4 : gather->slice_bytes;
  const int32_t count = gather->count;
  const int32_t row = begin / count;
  const int32_t* indices = gather->indices + row / gather->outer * count;
  const size_t row_bytes = gather->length * bytes;
  const char* from = gather->from + row * row_bytes;
  char* to = gather->to + begin * bytes;
  for (int32_t i = begin % count, outer = row % gather->outer, left = end - begin; left > 0; i = 0, from += row_bytes) {
    const int32_t stop = i + min_i32(left, count - i);
    left -= stop - i;
    if (class == RUN_4) {
      for (; i < stop - 3; i += 4, to += 16) {
        const int32_t* words = (const int32_t*)from;
        wasm_v128_store(to, gather_four(words + indices[i], words + indices[i + 1], words + indices[i + 2],
                                        words + indices[i + 3]));
      }
    }
    NO_UNROLL for (; i < stop; i++, to += bytes) copy_run(to, from + indices[i] * bytes, bytes, class);
    if (++outer < gather->outer) continue;
    outer = 0;
    indices += count;
  }
}

static void gather_task(const void* context, int32_t begin, int32_t end, UNUSED int thread) {
  const Gather* gather = context;
  WITH_RUN_CLASS(gather->slice_bytes, gather_runs, gather, begin, end)
}

void gather_slices(const Gather* gather) {
  parallel_for(gather->batches * gather->outer * gather->count, 1 + (float)gather->slice_bytes / BYTES_PER_CYCLE,
               gather_task, gather);
}
