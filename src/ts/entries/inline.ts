// The entry point for browsers that needs no other file.
import { browserPlatform } from '../loader/browser_platform';
import { embeddedBinary } from '../loader/embedded';
import { register } from '../loader/register';

export * from '../index';

register(browserPlatform((variant) => [embeddedBinary(variant)]));
