// Registers the backend 'wasm' and its kernels with tfjs. Done on import, so that an application's own kernels
// come later and win.
import { getKernel, registerBackend, registerKernel, unregisterKernel, type KernelFunc } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import { callKernel, kernelIndexes } from '../backend/call';
import { registerFlags } from './features';
import type { Platform } from './platform';
import { startBackend } from './start';
import { displaceRival, guardAgainstRival } from './rival';
import { SCRIPT_KERNELS } from '../backend/script_kernels';

const PRIORITY = 2;

export function register(platform: Platform): void {
  registerFlags(platform);
  const rivalKernel = displaceRival();
  registerBackend('wasm', () => startBackend(platform), PRIORITY);

  const add = (kernelName: string, ours: KernelFunc): KernelFunc => {
    // Unregistered first, which spares a warning.
    if (getKernel(kernelName, 'wasm')) unregisterKernel(kernelName, 'wasm');
    const kernelFunc: KernelFunc = (args) => (rivalKernel(args.backend, kernelName) ?? ours)(args);
    registerKernel({ kernelName, backendName: 'wasm', kernelFunc });
    return kernelFunc;
  };
  KERNELS.forEach((spec, index) => {
    const ours: KernelFunc = ({ backend, inputs, attrs }) =>
      callKernel(backend as BackendWasm, spec, index, inputs, attrs);
    kernelIndexes.set(add(spec.name, ours), index);
  });
  for (const [name, kernelFunc] of Object.entries(SCRIPT_KERNELS)) add(name, kernelFunc);
  guardAgainstRival();
}
