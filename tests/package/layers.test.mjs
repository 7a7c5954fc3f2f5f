import assert from 'node:assert/strict';
import { layerFaults } from '../../scripts/build/layers.mjs';

describe('the check of the layers', () => {
  const faults = (file, include) => layerFaults(file, `#include ${include}\n`).join();

  it('passes includes of the same layer, of a lower one and of the C library', () => {
    for (const include of ['"engines/nest.h"', '"base/heap.h"', '<math.h>']) {
      assert.equal(faults('src/cc/engines/gemm/gemm.c', include), '');
    }
  });

  it('refuses an include that points upward, however it is spelled', () => {
    for (const include of ['"runtime/op.h"', '<runtime/op.h>', '"base/../runtime/op.h"', '"kernels/common/map.h"']) {
      assert.match(faults('src/cc/engines/gemm/gemm.c', include), /a layer above it/);
    }
    assert.match(faults('kernels/common/map.c', '"kernels/pool/pool.h"'), /a layer above it/);
  });

  it('refuses an import that points upward', () => {
    const importFaults = (statement) => layerFaults('src/ts/compile/trace.ts', statement).join();
    assert.equal(importFaults("import { a } from '../backend/call'; import './log';"), '');
    for (const statement of ["import type { A } from '../graph/nodes'", "import('../models')", "export * from '..'"]) {
      assert.match(importFaults(statement), /a layer above it/);
    }
  });

  it('refuses a header that is not named by its path, and a file outside the layers', () => {
    assert.match(faults('src/cc/base/heap.c', '"heap.h"'), /no path/);
    assert.match(faults('src/cc/stray.c', '<math.h>'), /none of the layers/);
  });
});
