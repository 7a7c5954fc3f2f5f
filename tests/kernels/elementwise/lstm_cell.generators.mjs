const sigmoid = (x) => 1 / (1 + Math.exp(-x));

export default {
  LstmCell: {
    call(draw) {
      const shape = draw.shape({ minRank: 1, maxRank: 3, maxSize: 1500 });
      const options = { special: draw.chance(0.2) };
      const gates = draw.tensor(shape.with(-1, 4 * shape.at(-1)), 'float32', options);
      return { inputs: { gates, cell: draw.tensor(shape) } };
    },
    reference({ gates, cell }) {
      const units = cell.shape.at(-1);
      const gate = (part, i) => gates.values[4 * (i - (i % units)) + part * units + (i % units)];
      const next = cell.values.map((c, i) => sigmoid(gate(2, i)) * c + sigmoid(gate(0, i)) * Math.tanh(gate(3, i)));
      const hidden = next.map((c, i) => sigmoid(gate(1, i)) * Math.tanh(c));
      return [hidden, next].map((values) => ({ ...cell, values }));
    },
    tolerance: 2e-6,
  },
};
