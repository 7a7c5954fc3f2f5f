// Byte offsets within one tensor pass the range of an int32. A process of its own takes the 3 GiB of heap with it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

const SCRIPT = `
  import { cwasm, startBackend, tf } from '${new URL('../../support/backend.mjs', import.meta.url)}';
  await startBackend();
  cwasm.setDebugOptions({ poison: false });
  const [rows, columns] = [34000, 2 ** 14];
  const ints = (values) => tf.tensor(values, undefined, 'int32');
  const seen = tf.tidy(() => {
    const tiled = tf.tile(tf.reshape(tf.range(0, rows, 1, 'int32'), [rows, 1]), [1, columns]);
    return {
      corners: tf.stridedSlice(tiled, [-1, 0], [0, 1], [1 - rows, 1], 0, 1).arraySync(),
      gathered: tf.slice(tf.gather(tiled, ints([rows - 1, 3])), [0, columns - 1]).arraySync(),
      element: tf.gatherND(tiled, ints([[rows - 2, columns - 1]])).arraySync(),
    };
  });
  const quarter = tf.fill([2, (rows * columns) / 8], 1, 'int32');
  const joined = tf.concat([quarter, quarter, quarter, quarter, ints([[8], [9]])], 1);
  seen.joined = tf.slice(joined, [0, joined.shape[1] - 2]).arraySync();
  console.log(JSON.stringify(seen));
  process.exit();
`;

describe('a tensor of more than 2 GiB', () => {
  it('is tiled, sliced, gathered from and concatenated', () => {
    assert.deepEqual(JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', SCRIPT])), {
      corners: [[33999], [0]],
      gathered: [[33999], [3]],
      element: [33998],
      joined: [
        [1, 8],
        [1, 9],
      ],
    });
  });
});
