export default {
  Sum: {
    call(draw) {
      const x = draw.tensor(draw.shape(), draw.pick('float32', 'int32'));
      const axis = x.shape.map((_, i) => i).filter(() => draw.chance());
      return { inputs: { x }, attrs: { axis, keepDims: draw.chance() } };
    },
    tolerance: 1e-4,
  },
};
