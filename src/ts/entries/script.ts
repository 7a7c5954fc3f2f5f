// The entry point of the UMD builds.
import { scriptPlatform } from '../loader/browser_platform';
import { register } from '../loader/register';

export * from '../index';

register(scriptPlatform());
