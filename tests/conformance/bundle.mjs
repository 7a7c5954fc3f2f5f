// Bundles tfjs-core's ES modules with its specs, which the package ships but does not export.
import { createRequire } from 'node:module';
import path from 'node:path';
import esbuild from 'esbuild';

const coreDist = path.dirname(createRequire(import.meta.url).resolve('@tensorflow/tfjs-core'));

/** The bundle exports `tf`, and `defineSpecs()`, which describes the specs to a global Jasmine. */
export async function bundleSpecs({ specs = ['./tests.js'], ...options }) {
  const contents = `
    exports.tf = require('./index.js');
    require('./public/chained_ops/register_all_chained_ops.js');
    require('./register_all_gradients.js');
    exports.defineSpecs = () => {
      require('./jasmine_util.js').setTestEnvs([{ name: 'wasm', backendName: 'wasm', isDataSync: true }]);
      ${specs.map((file) => `require('${file}');`).join('')}
    };`;
  // Core's test utilities load Jasmine by a path that it no longer has, only to set a timeout.
  const globalJasmine = {
    name: 'global-jasmine',
    setup(build) {
      build.onResolve({ filter: /^jasmine-core\// }, ({ path: name }) => ({ path: name, namespace: 'global' }));
      build.onLoad({ filter: /./, namespace: 'global' }, () => ({ contents: 'exports.core = () => jasmine;' }));
    },
  };
  return esbuild.build({
    stdin: { contents, resolveDir: coreDist },
    bundle: true,
    // The package claims that its specs have no side effects.
    ignoreAnnotations: true,
    plugins: [globalJasmine],
    logLevel: 'error',
    ...options,
  });
}
