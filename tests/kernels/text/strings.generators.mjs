const strings = (draw, shape) => draw.tensor(shape, 'string');

export default {
  StaticRegexReplace: {
    call: (draw) => ({
      inputs: { x: strings(draw, draw.shape({ maxSize: 60 })) },
      attrs: {
        pattern: draw.pick('a', '[a-z]', '(.)b', ''),
        rewrite: draw.pick('', 'é', '<$1>'),
        replaceGlobal: draw.chance(),
      },
    }),
  },
  StringNGrams: {
    call(draw) {
      const splits = [0];
      for (let rows = draw.int(0, 5); rows > 0; rows--) splits.push(splits.at(-1) + draw.int(0, 5));
      return {
        inputs: {
          data: strings(draw, [splits.at(-1)]),
          dataSplits: { dtype: 'int32', shape: [splits.length], values: splits },
        },
        attrs: {
          separator: draw.pick('', '|', '—'),
          nGramWidths: draw.list(draw.int(1, 3), () => draw.int(1, 5)),
          leftPad: draw.pick('', '<'),
          rightPad: draw.pick('', '>>'),
          padWidth: draw.int(-1, 3),
          preserveShortSequences: draw.chance(),
        },
      };
    },
  },
  StringSplit: {
    call: (draw) => ({
      inputs: { input: strings(draw, [draw.length(17)]), delimiter: strings(draw, []) },
      attrs: { skipEmpty: draw.chance() },
    }),
  },
  StringToHashBucketFast: {
    call: (draw) => ({
      inputs: { input: strings(draw, draw.shape({ maxSize: 20 })) },
      attrs: { numBuckets: draw.pick(1, 10, 1031, 2 ** 31 - 1) },
    }),
  },
};
