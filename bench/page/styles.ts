// How each entrant looks in the charts. Each differs in its marker too, for those who cannot tell the colours apart.
import type { PointStyle } from 'chart.js';
import type { EntrantId } from '../protocol';

export const STYLES: Record<EntrantId, { colour: string; marker: PointStyle }> = {
  cwasm: { colour: '#56b4e9', marker: 'circle' },
  compiled: { colour: '#1b75e8', marker: 'rectRounded' },
  reduced: { colour: '#8f6be8', marker: 'cross' },
  wasm: { colour: '#e69f00', marker: 'rect' },
  cpu: { colour: '#8a8f98', marker: 'crossRot' },
  webgl: { colour: '#cc79a7', marker: 'star' },
  ort: { colour: '#009e73', marker: 'triangle' },
  litert: { colour: '#d55e00', marker: 'rectRot' },
};
