// Chooses the way to multiply.
#include "engines/gemm/gemm.h"

#include "engines/copy/copy_plane.h"
#include "engines/gemm/blocked.h"
#include "engines/gemm/slices.h"

Status gemm(Scratch* scratch, const Gemm* product) {
  Gemm merged = *product;
  if (merged.b.count == 1 && merged.a.count == merged.batches && !merged.a_of_batch && !merged.a.transposed) {
    merged.rows *= merged.batches;
    merged.batches = merged.a.count = 1;
  }
  if (merged.depth == 0) {
    FILL_ZEROS(merged.out, merged.batches * merged.rows * merged.columns);
    apply_epilogue(&merged);
    return OK;
  }
  void* const mark = scratch_mark(scratch);
  TRY(merged.depth > MAX_DEPTH && !merged.integers ? multiply_in_slices(scratch, &merged)
                                                   : multiply_blocked(scratch, merged));
  return scratch_release(scratch, mark);
}
