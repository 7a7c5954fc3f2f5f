// The entry point of the UMD builds, which look for their files beside themselves.
import { fileNameOf } from '../loader/binaries';
import { browserPlatform, scriptUrl, tryUrl, WORKER_FILE } from '../loader/browser_platform';
import { register } from '../loader/register';

export * from '../index';

const script = scriptUrl();

register(
  browserPlatform(
    (variant) => tryUrl(() => new URL(fileNameOf(variant), script)),
    () => new Worker(new URL(WORKER_FILE, script)),
  ),
);
