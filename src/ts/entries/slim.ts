// The entry point for applications that serve the binaries, and whose bundler cannot split the embedded ones off.
import { modulePlatform } from '../loader/assets';
import { register } from '../loader/register';

export * from '../index';

register(modulePlatform);
