// Makes the name 'wasm' ours when tfjs-backend-wasm is loaded too, before or after us.
//
// tfjs ignores a second registerBackend but obeys a second registerKernel, which would pair one package's backend
// with the other's kernels. It has no hooks for either, so this file reaches into its registries.
import { engine, type KernelConfig, type KernelFunc } from '@tensorflow/tfjs-core';
import { tfGlobal } from '../backend/tf_globals';

/** tfjs-backend-wasm registers its kernels in one run that starts with this one, and then its backend. */
const RIVAL_FIRST_KERNEL = 'wasm__FusedMatMul';

/**
 * Frees the name. An instance that runs or is starting is not disposed, so its tensors can still move to ours.
 * Returns a function that gives the kernel for that instance, which stays active until the next setBackend.
 */
export function displaceRival(): (backend: unknown, kernel: string) => KernelFunc | undefined {
  const { registry, registryFactory } = engine();
  const { pendingBackendInit } = engine() as unknown as { pendingBackendInit?: Promise<boolean> };
  let rival = registry.wasm;
  const kernels = 'wasm' in registryFactory ? new Map(tfGlobal('kernelRegistry')) : undefined;
  delete registry.wasm;
  delete registryFactory.wasm;
  void pendingBackendInit?.then((started) => {
    if (!started || !kernels || !registry.wasm) return;
    rival = registry.wasm;
    delete registry.wasm;
    // tfjs has set up our kernels for it, not its own.
    for (const { backendName, setupFunc } of kernels.values()) if (backendName === 'wasm') setupFunc?.(rival);
  });
  return (backend, kernel) => (backend === rival ? kernels?.get(`wasm_${kernel}`)?.kernelFunc : undefined);
}

/** Those kernels of tfjs-backend-wasm whose own code does not show that they call others. */
const RIVAL_COMPOSITES = ['BatchToSpaceND', 'Pack', 'SpaceToBatchND', 'SplitV', 'Unpack'];

/** The others use only what any custom kernel may, and work on our backend. */
function needsRivalBackend({ kernelName, setupFunc, kernelFunc }: KernelConfig): boolean {
  return RIVAL_COMPOSITES.includes(kernelName) || /cwrap|dataIdMap/.test(`${setupFunc}${kernelFunc}`);
}

/** Undoes the registrations of a tfjs-backend-wasm that loads later. The application's own kernels stay. */
export function guardAgainstRival(): void {
  const kernels = tfGlobal('kernelRegistry');
  if (!kernels) return;
  let replaced: Map<string, KernelConfig | undefined> | undefined;
  // A custom build of it registers its backend first, and then single kernels.
  let isCustomBuild = false;
  const set = Map.prototype.set.bind(kernels);
  kernels.set = (key, config) => {
    if (config.backendName !== 'wasm') return set(key, config);
    if (isCustomBuild && kernels.has(key) && needsRivalBackend(config)) return kernels;
    if (key === RIVAL_FIRST_KERNEL) replaced = new Map();
    if (!replaced?.has(key)) replaced?.set(key, kernels.get(key));
    return set(key, config);
  };

  const tfEngine = engine();
  const { registerBackend } = Object.getPrototypeOf(tfEngine) as typeof tfEngine;
  tfEngine.registerBackend = (name, factory, priority) => {
    if (name === 'wasm' && 'wasm' in tfEngine.registryFactory) {
      isCustomBuild ||= !replaced;
      for (const [key, config] of replaced ?? []) {
        if (config) set(key, config);
        else kernels.delete(key);
      }
      replaced = undefined;
    }
    return registerBackend.call(tfEngine, name, factory, priority);
  };
}
