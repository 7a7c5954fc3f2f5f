// Sums up what became of the stretches and cuts of a graph's call.
import type { Explanation } from '../compile/compile';
import type { ProgramFacts } from '../compile/program';
import type { Leg } from './plan';
import { Stretch } from './stretch';

export interface GraphFacts {
  /** The nodes that ran, each counted once, and those of them that are part of a program. */
  nodes: number;
  compiledNodes: number;
  stretches: number;
  /** How many nodes run plainly between the stretches, by their op and the reason. */
  cuts: Record<string, number>;
}

/** Of a model. It is compiled if it has a stretch, and every stretch has a program. */
export type ModelExplanation = Explanation & Partial<GraphFacts>;

function addCounts(totals: Record<string, number>, counts: Record<string, number>): void {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

export function explainLegs(legs: Iterable<Leg>): ModelExplanation {
  const graph: GraphFacts = { nodes: 0, compiledNodes: 0, stretches: 0, cuts: {} };
  const sums: ProgramFacts = { ops: 0, passes: 0, peakBytes: 0, constantBytes: 0, optimizations: {}, methods: {} };
  let reason: string | undefined;
  for (const leg of legs) {
    if (!(leg instanceof Stretch)) {
      graph.nodes++;
      addCounts(graph.cuts, { [`${leg.nodes[0].op}: ${leg.cut}`]: 1 });
      continue;
    }
    const { verdict, part } = leg;
    graph.stretches++;
    graph.nodes += part.nodes.length;
    if (typeof verdict === 'string') {
      reason ||= verdict;
      continue;
    }
    graph.compiledNodes += part.nodes.length;
    for (const name of ['ops', 'passes', 'constantBytes'] as const) sums[name] += verdict[name];
    sums.peakBytes = Math.max(sums.peakBytes, verdict.peakBytes);
    addCounts(sums.optimizations, verdict.optimizations);
    addCounts(sums.methods, verdict.methods);
  }
  if (graph.stretches === 0) reason = graph.nodes > 0 ? 'every node is a cut' : 'no node has run';
  return reason ? { compiled: false, reason, ...sums, ...graph } : { compiled: true, reason: null, ...sums, ...graph };
}
