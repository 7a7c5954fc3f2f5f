/* global tf, report */
// Counts the frames that are drawn while a compiled function runs asynchronously.
tf.setBackend('wasm').then(async () => {
  const x = tf.randomNormal([1000, 1000], 0, 0.03);
  const f = tf.wasm.compile((t) => [1, 2, 3, 4].reduce((y) => tf.tanh(tf.matMul(y, t)), t));
  const [wanted] = [f(x), f(x), f(x)];
  let frames = 0;
  const count = () => (frames++, requestAnimationFrame(count));
  requestAnimationFrame(count);
  const result = await f.async(x);
  report({ frames, compiled: f.explain().compiled, same: tf.all(tf.equal(result, wanted)).arraySync() === 1 });
});
