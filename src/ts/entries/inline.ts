// The entry point for browsers that needs no other file.
import { browserPlatform } from '../loader/browser_platform';
import { inlineBinary } from '../loader/inline_binaries';
import { register } from '../loader/register';

export * from '../index';

register(browserPlatform((variant) => [inlineBinary(variant)]));
