// Lets the heap grow, gives it back, and multiplies before and after.
(async () => {
  const { tf, report } = globalThis;
  tf.wasm.setThreadsCount(2);
  await tf.setBackend('wasm');
  const x = tf.randomNormal([400, 400]);
  const square = tf.wasm.compile((t) => tf.matMul(t, t));
  const squares = () => [0, 1, 2, 3].map(() => tf.tidy(() => square(x).dataSync().join()));
  const earlier = squares();
  tf.zeros([2 ** 26]).dispose();
  const { before, after } = await tf.wasm.releaseMemory();
  const distinct = new Set([...earlier, ...squares()]).size;
  await report({ before, after, distinct, compiled: square.explain().compiled, threads: tf.wasm.getThreadsCount() });
})().catch((error) => globalThis.report({ error: error.stack }));
