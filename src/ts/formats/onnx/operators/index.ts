// All operators by their names, which outside the standard domain start with theirs.
import type { Operator } from '../operator';
import { ACTIVATIONS } from './activations';
import { ARITHMETIC } from './arithmetic';
import { ATTENTION } from './attention';
import { BLOCK_WEIGHTS } from './block_weights';
import { CASTS } from './casts';
import { CONTRIB_ATTENTION } from './contrib_attention';
import { CONTROL } from './control';
import { CONVOLUTIONS } from './convolutions';
import { EINSUM } from './einsum';
import { GENERATORS } from './generators';
import { INDEXING } from './indexing';
import { INTEGER_PRODUCTS } from './integer_products';
import { NORMS } from './norms';
import { POOLS } from './pools';
import { PRODUCTS } from './products';
import { QUANTIZED } from './quantized';
import { RECURRENT } from './recurrent';
import { REDUCTIONS } from './reductions';
import { RESIZES } from './resize';
import { ROTARY } from './rotary';
import { SELECTION } from './selection';
import { SEQUENCES } from './sequences';
import { SHAPES } from './shapes';
import { SIGNAL } from './signal';
import { SLICES } from './slices';

export const OPERATORS = new Map<string, Operator>(
  [
    ACTIVATIONS,
    ARITHMETIC,
    ATTENTION,
    BLOCK_WEIGHTS,
    CASTS,
    CONTRIB_ATTENTION,
    CONTROL,
    CONVOLUTIONS,
    EINSUM,
    GENERATORS,
    INDEXING,
    INTEGER_PRODUCTS,
    NORMS,
    POOLS,
    PRODUCTS,
    QUANTIZED,
    RECURRENT,
    REDUCTIONS,
    RESIZES,
    ROTARY,
    SELECTION,
    SEQUENCES,
    SHAPES,
    SIGNAL,
    SLICES,
  ].flatMap(Object.entries),
);

const OLDEST_OPSET = 7;
export const NEWEST_OPSET = 26;

/** The opsets of its domain in which an operator runs. */
export const opsetsOf = (op: string): [first: number, last: number] =>
  op.includes('.') ? [1, 1] : [OPERATORS.get(op)!.since ?? OLDEST_OPSET, NEWEST_OPSET];
