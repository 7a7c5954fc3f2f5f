// Fits the polynomials of the SIMD maths, and writes them to src/cc/simd/simd_math_coefficients.h.
import fs from 'node:fs';
import { erf, erfc } from './accuracy/float64-math.mjs';
import { minimax } from './accuracy/minimax.mjs';

/**
 * f(x) is about head(x) + factor(x) * P(x^power), with the error taken relative to scale(x), by default f(x).
 * @typedef {(x: number) => number} Curve
 * @typedef {{ formula: string, f: Curve, head: Curve, factor: Curve, power: number, range: number[], terms: number,
 *   scale?: Curve, double?: boolean }} Fit
 */

const HALF_LN2 = 0.3467;
const QUARTER_PI = 0.7854;
/** The largest (m - 1) / (m + 1) for m from sqrt(1/2) to sqrt(2). */
const LOG_RATIO = 0.1716;

/** @type {(name: string, f: Curve, end: number, terms: number) => Fit} */
const odd = (name, f, end, terms) => {
  const formula = `${name} = x + x^3 P(x^2)`;
  return { formula, f, head: (x) => x, factor: (x) => x ** 3, power: 2, range: [0, end], terms };
};

/** @type {(name: string, f: Curve, end: number, terms: number) => Fit} */
const even = (name, f, end, terms) => {
  const formula = `${name} = 1 + x^2 P(x^2)`;
  return { formula, f, head: () => 1, factor: (x) => x * x, power: 2, range: [0, end], terms };
};

/** @type {(end: number, terms: number) => Fit} */
const logOfRatio = (end, terms) => ({
  ...odd('', (x) => 2 * Math.atanh(x), end, terms),
  formula: 'log((1 + x) / (1 - x)) = 2 x + x^3 P(x^2)',
  head: (x) => 2 * x,
});

/** @type {Curve} */
const erfTangent = (x) => erf(x) / Math.sqrt(1 - erf(x) ** 2);

/** @type {Curve} */
const scaledErfc = (x) => erfc(x) * Math.exp(x * x);

/** @type {Record<string, Fit>} */
const FITS = {
  ASIN: odd('asin(x)', Math.asin, 0.5, 5),
  ATAN: odd('atan(x)', Math.atan, 1, 8),
  COS: even('cos(x)', Math.cos, QUARTER_PI, 4),
  COSH: even('cosh(x)', Math.cosh, HALF_LN2, 3),
  ERF: {
    ...odd('', erfTangent, 3.7, 10),
    formula: 'erf(x) / sqrt(1 - erf(x)^2) = x + x P(x^2)',
    factor: (x) => x,
    scale: (x) => erfTangent(x) / (1 - erf(x) ** 2),
  },
  ERFC_F64: {
    formula: 'erfc(a) exp(a^2) = x P(x) for x = 3 / (a + 3)',
    f: (x) => scaledErfc(3 / x - 3),
    head: () => 0,
    factor: (x) => x,
    power: 1,
    range: [0.24, 1],
    terms: 11,
    double: true,
  },
  EXP2_F64: {
    formula: '2^x = 1 + x P(x)',
    f: (x) => 2 ** x,
    head: () => 1,
    factor: (x) => x,
    power: 1,
    range: [-0.5, 0.5],
    terms: 7,
    double: true,
  },
  EXPM1: {
    formula: 'expm1(x) = x + x^2 P(x)',
    f: Math.expm1,
    head: (x) => x,
    factor: (x) => x * x,
    power: 1,
    range: [-HALF_LN2, HALF_LN2],
    terms: 5,
  },
  LOG: logOfRatio(LOG_RATIO, 3),
  LOG2_F64: {
    formula: 'log2((1 + x) / (1 - x)) = x P(x^2)',
    f: (x) => 2 * Math.atanh(x) * Math.LOG2E,
    head: () => 0,
    factor: (x) => x,
    power: 2,
    range: [0, LOG_RATIO],
    terms: 5,
    double: true,
  },
  LOG_F64: { ...logOfRatio(LOG_RATIO, 7), double: true },
  LOG_WIDE: logOfRatio(1 / 3, 4),
  SIN: odd('sin(x)', Math.sin, QUARTER_PI, 3),
  SIN_PI_F64: { ...odd('sin(pi x) / pi', (x) => Math.sin(Math.PI * x) / Math.PI, 0.5, 8), double: true },
  SINH: odd('sinh(x)', Math.sinh, HALF_LN2, 2),
};

const GRID = 600;

/** @type {(name: string, fit: Fit) => string} */
function declare(name, { formula, f, head, factor, power, range: [low, high], terms, scale = f, double }) {
  const points = Array.from({ length: GRID }, (_, i) => {
    const x = low + ((high - low) * (i + 0.5)) / GRID;
    return { t: x ** power, value: (f(x) - head(x)) / factor(x), weight: Math.abs(factor(x) / scale(x)) };
  });
  const { coefficients, error } = minimax(points, terms, double ? Number : Math.fround);
  const literals = coefficients.map((c) => `    ${double ? c.toExponential(16) : `${c.toExponential(8)}F`},\n`);
  return (
    `// ${formula}, on [${low}, ${Number(high.toFixed(4))}], with a relative error of ${error.toExponential(1)}.\n` +
    `TERMS_OF(${double ? 'double' : 'float'}) ${name}_TERMS[] = {\n${literals.join('')}};\n`
  );
}

const HEADER = `// Written by scripts/fit-coefficients.mjs: edit that. The lowest power comes first.
#pragma once

// Weak, so that the compiler loads each term once before a loop and does not make it a v128.const within it.
#define TERMS_OF(type) __attribute__((weak)) const type

// clang-format off
`;
const declarations = Object.entries(FITS).map(([name, fit]) => declare(name, fit));
fs.writeFileSync(
  new URL('../src/cc/simd/simd_math_coefficients.h', import.meta.url),
  [HEADER, ...declarations].join('\n'),
);
