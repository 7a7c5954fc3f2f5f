// The matrix products.
import { FUSION_ATTRS, withFusion } from './fusion';
import { tf, type Family, type Tensor } from './node';

const conjugateIf = (adjoint: boolean | undefined, x: Tensor): Tensor =>
  adjoint && x.dtype === 'complex64' ? tf.complex(tf.real(x), tf.neg(tf.imag(x))) : x;

export const productNodes = (): Family => ({
  _FusedMatMul: {
    attrs: [...FUSION_ATTRS, 'transpose_a', 'transpose_b'],
    execute: ([a, b, ...args], attrs) =>
      withFusion(args, attrs, (fusion) =>
        tf.fused.matMul({ a, b, transposeA: attrs.transpose_a, transposeB: attrs.transpose_b, ...fusion }),
      ),
  },
  BatchMatMulV3: {
    attrs: ['adj_x', 'adj_y'],
    execute: ([a, b], { adj_x, adj_y }) => tf.matMul(conjugateIf(adj_x, a), conjugateIf(adj_y, b), adj_x, adj_y),
  },
});
