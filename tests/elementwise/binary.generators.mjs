export default {
  Add: {
    call(draw) {
      const [shape, dtype] = [draw.shape(), draw.pick('float32', 'int32')];
      const operand = () => draw.tensor(draw.broadcastable(shape), dtype, { special: true });
      return { inputs: { a: operand(), b: operand() } };
    },
  },
};
