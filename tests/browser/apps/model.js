// Runs a small network on two threads where it can, and on the cpu backend to compare.
globalThis.runModel = async (tf, cwasm) => {
  const warnings = [];
  console.warn = (text) => warnings.push(String(text));
  globalThis.addEventListener('securitypolicyviolation', (event) => warnings.push(`CSP: ${event.blockedURI}`));
  const wave = (...shape) => tf.reshape(tf.sin(tf.range(0, tf.util.sizeFromShape(shape))), shape);
  const predict = () => {
    let x = tf.fused.conv2d({
      x: wave(1, 48, 48, 3),
      filter: wave(3, 3, 3, 16),
      strides: 1,
      pad: 'same',
      activation: 'relu',
    });
    x = tf.conv2d(tf.depthwiseConv2d(x, wave(3, 3, 16, 1), 1, 'same'), wave(3, 3, 16, 16), 1, 'same');
    return tf.matMul(tf.mean(tf.abs(tf.maxPool(x, 2, 2, 'same')), [1, 2]), wave(16, 4)).dataSync();
  };
  cwasm.setThreadsCount(2);
  if (!(await tf.setBackend('wasm'))) return { ...cwasm.getBackendInfo(), warnings };
  const actual = predict();
  await tf.setBackend('cpu');
  const expected = predict();
  const agrees = expected.every((value, i) => Math.abs(value - actual[i]) < 1e-3 * Math.max(1, Math.abs(value)));
  const largeFetches = performance
    .getEntriesByType('resource')
    .filter((entry) => entry.decodedBodySize > 1e4)
    .map(({ name }) => name);
  return { ...cwasm.getBackendInfo(), agrees, warnings, largeFetches };
};

globalThis.report = (result) => fetch('/report', { method: 'POST', body: JSON.stringify(result) });
