// The entry point under Node.
import { nodePlatform } from '../loader/node_platform';
import { register } from '../loader/register';

export * from '../index';

register(nodePlatform);
