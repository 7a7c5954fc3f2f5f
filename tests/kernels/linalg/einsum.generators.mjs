import { forEachPosition, sizeOf } from '../../support/plain.mjs';

const DTYPES = ['bool', 'int32', 'float32', 'complex64'];
const USUAL = ['ij,jk->ik', 'ij,kj->ik', 'ji,jk->ki', 'bij,bjk->bik', 'bij,bkj->bik', 'ibj,kbj->bik', 'bi,bi->b'];

/** Sums one product for each value of all the labels, in float64 or in int32 that wraps around. */
export function einsum(operands, { equation }) {
  const terms = equation.replace(/\s/g, '').split(/,|->/);
  const output = terms.pop();
  const lengths = {};
  terms.forEach((term, i) => [...term].forEach((label, axis) => (lengths[label] = operands[i].shape[axis])));
  const labels = Object.keys(lengths);
  const width = Math.max(labels.length > output.length ? 1 : 0, ...operands.map(({ dtype }) => DTYPES.indexOf(dtype)));
  const dtype = DTYPES[width];
  const shape = [...output].map((label) => lengths[label]);
  const values = new Array(sizeOf(shape) * (dtype === 'complex64' ? 2 : 1)).fill(0);

  const places = [output, ...terms].map((term) => [...term].map((label) => labels.indexOf(label)));
  const all = Object.values(lengths);
  forEachPosition(all, (position) => {
    const [to, ...from] = places.map((axes) => axes.reduce((index, axis) => index * all[axis] + position[axis], 0));
    const [[a, b], [c, d] = [1, 0]] = operands.map((x, i) =>
      x.dtype === 'complex64' ? x.values.slice(2 * from[i], 2 * from[i] + 2) : [x.values[from[i]], 0],
    );
    if (dtype === 'complex64') {
      values[2 * to] += a * c - b * d;
      values[2 * to + 1] += a * d + b * c;
    } else {
      values[to] = dtype === 'float32' ? values[to] + a * c : (values[to] + Math.imul(a, c)) | 0;
    }
  });
  return { dtype, shape, values };
}

function anyEquation(draw) {
  const someOf = (labels) => draw.permutation(labels.length).flatMap((i) => (draw.chance(0.65) ? [labels[i]] : []));
  const terms = draw.list(draw.pick(1, 2, 2, 2), () => someOf([...'abXyz']).join(''));
  return `${terms.join(draw.pick(',', ', '))}->${someOf([...new Set(terms.join(''))]).join('')}`;
}

function call(draw) {
  const equation = draw.chance(0.3) ? draw.pick(...USUAL) : anyEquation(draw);
  const terms = equation.split('->')[0].split(/, ?/);
  const labels = [...new Set(terms.join(''))];
  const lengths = draw.shape({ rank: labels.length, maxSize: 8000 });
  if (draw.chance()) lengths.forEach((_, i) => (lengths[i] = draw.int(2, 5)));
  const dtype = draw.pick('float32', 'float32', 'float32', 'int32', 'bool', 'complex64', undefined);
  const inputs = terms.map((term) => {
    const shape = [...term].map((label) => lengths[labels.indexOf(label)]);
    return draw.tensor(shape, dtype ?? draw.pick(...DTYPES), { min: -1, max: 1, special: dtype === 'int32' });
  });
  return { inputs, attrs: { equation } };
}

export default { Einsum: { call, reference: einsum, tolerance: 1e-4 } };
