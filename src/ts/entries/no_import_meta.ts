// The entry point for bundlers that know neither `exports` nor import.meta, such as webpack 4.
import { scriptPlatform } from '../loader/browser_platform';
import { register } from '../loader/register';

export * from '../index';

register({ ...scriptPlatform(), embedded: () => import('../loader/embedded') });
