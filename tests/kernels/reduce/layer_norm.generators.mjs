export default {
  LayerNorm: {
    call(draw) {
      const shape = draw.shape({ minRank: 1, maxRank: 3, maxSize: 9000 });
      const weight = () => (draw.chance(0.7) ? draw.tensor(shape.slice(-1)) : undefined);
      const x = draw.tensor(shape, draw.pick('float32', 'float32', 'int32'), draw.pick({}, { min: 20, max: 30 }));
      return {
        inputs: Object.fromEntries(Object.entries({ x, scale: weight(), offset: weight() }).filter(([, t]) => t)),
        attrs: { epsilon: draw.pick(0.01, 0.5), uncentered: draw.chance() },
      };
    },
    reference({ x, scale, offset }, { epsilon, uncentered }) {
      const length = x.shape.at(-1);
      const meanOf = (list) => list.reduce((a, b) => a + b) / length;
      const values = [];
      for (let first = 0; first < x.values.length; first += length) {
        const row = x.values.slice(first, first + length);
        const mean = uncentered ? 0 : meanOf(row);
        const deviation = Math.sqrt(meanOf(row.map((value) => (value - mean) ** 2)) + epsilon);
        row.forEach((value, i) =>
          values.push(((value - mean) / deviation) * (scale?.values[i] ?? 1) + (offset?.values[i] ?? 0)),
        );
      }
      return { dtype: 'float32', shape: x.shape, values };
    },
    tolerance: 5e-5,
  },
};
