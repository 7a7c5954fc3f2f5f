// Every builtin operator that is supported, by the schema's name.
import { CONTROL } from './control';
import { ELEMENTWISE } from './elementwise';
import { IMAGES } from './images';
import { INDEXING } from './indexing';
import { PRODUCTS } from './products';
import { RECURRENT } from './recurrent';
import { REDUCTIONS } from './reductions';
import { SHAPES } from './shapes';
import { SUPPRESSION } from './suppression';

const FAMILIES = [CONTROL, ELEMENTWISE, IMAGES, INDEXING, PRODUCTS, RECURRENT, REDUCTIONS, SHAPES, SUPPRESSION];

export const BUILTINS = new Map(FAMILIES.flatMap((family) => Object.entries(family)));
