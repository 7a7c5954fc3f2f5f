// Starts a backend of tfjs the way that its own documentation says, and loads a job into it.
import type { Tensor } from '@tensorflow/tfjs-core';
import { isCompiled, type EntrantId } from '../protocol';
import type { Tfjs } from '../values';
import { SIZES, workloadOf, type Prepared, type PreparedFit } from '../workloads';
import type { Explanation, Host, OurPackage, Runtime, Task } from './host';
import { loadUserModel } from './user_model';

function describe({ compiled, reason, ops, passes, peakBytes }: Explanation): string {
  return compiled
    ? `${ops} ops replay as ${passes} passes, in ${(peakBytes / 2 ** 20).toFixed(1)} MiB`
    : `not compiled: ${reason}`;
}

/** `ours` is given for a compiled entrant. */
function loadWorkload(tfjs: Tfjs, prepared: Prepared | PreparedFit, ours: OurPackage | undefined): Task {
  if ('model' in prepared) {
    ours?.compileTraining(tfjs.layers);
    return { ...prepared, explain: ours && (() => ours.explainModel(prepared.model)) };
  }
  const compiled = ours?.compile(prepared.run);
  const run = compiled ?? prepared.run;
  return {
    ...prepared,
    run: () => tfjs.tf.tidy(() => run(prepared.feed())),
    explain: compiled?.explain,
    dispose: () => (compiled?.dispose(), prepared.dispose?.()),
  };
}

export async function startTfjs(
  host: Host,
  id: Exclude<EntrantId, 'ort' | 'litert'>,
  threads: number,
): Promise<Runtime> {
  const tfjs = host.tfjs();
  const { tf } = tfjs;
  const wasm = host.backend(id === 'compiled' || id === 'reduced' ? 'cwasm' : id, threads);
  const ours = isCompiled(id) ? (wasm as OurPackage) : undefined;
  // Here, so that their download is not part of a first result.
  if (ours) host.loaders();
  wasm?.setThreadsCount(threads);
  if (id === 'wasm' && threads === 1) tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  if (id === 'reduced') tf.env().set('WASM_ALLOW_REDUCED_PRECISION', true);
  const started = await tf.setBackend(wasm ? 'wasm' : id);
  const info = wasm?.getBackendInfo?.();
  if (!started) throw new Error(info?.error ?? 'it cannot start here');
  return {
    threads: wasm?.getThreadsCount() ?? 1,
    detail: [wasm?.version_wasm ?? tf.version_core, ...(info ? [info.binary, ...info.reasons] : [])].join('; '),
    // A failure leaves the scope open, but the driver then replaces the entrant.
    async load(job) {
      tf.engine().startScope();
      const task =
        'model' in job
          ? await loadUserModel(host, job.model, ours)
          : loadWorkload(tfjs, workloadOf(job.workload).prepare!(tfjs, SIZES[job.size]), ours);
      const { explain } = task;
      return {
        ...task,
        runUnread: task.inputBytes ? () => tf.dispose(task.run() as Tensor) : undefined,
        async run() {
          const outputs = [await task.run()].flat();
          const values = outputs.filter(({ dtype }) => dtype !== 'string').map((output) => output.dataSync());
          tf.dispose(outputs);
          return values;
        },
        explain: explain && (() => describe(explain())),
        dispose: () => (task.dispose(), tf.engine().endScope()),
      };
    },
  };
}
