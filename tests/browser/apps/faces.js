/* global faceapi, tf, report */
// Finds the faces in one of face-api's own pictures.
(async () => {
  tf.wasm.setThreadsCount(2);
  await faceapi.tf.setBackend('wasm');
  await faceapi.nets.tinyFaceDetector.load('face-api/model');
  const picture = await faceapi.fetchImage('face-api/demo/sample1.jpg');
  const faces = await faceapi.detectAllFaces(picture, new faceapi.TinyFaceDetectorOptions());
  report({ ...tf.wasm.getBackendInfo(), faces: faces.length });
})();
