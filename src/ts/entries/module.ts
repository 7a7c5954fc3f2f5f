// The entry point for bundlers and for <script type="module">.
import { modulePlatform } from '../loader/assets';
import { register } from '../loader/register';

export * from '../index';

register({ ...modulePlatform, embedded: () => import('../loader/embedded') });
