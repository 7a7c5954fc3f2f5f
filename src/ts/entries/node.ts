// The entry point under Node.
import { nodePlatform } from '../loader/node_platform';
import { register } from '../loader/register';

export * from '../index';

// eslint-disable-next-line @typescript-eslint/no-require-imports -- Jest cannot import() from CommonJS
register({ ...nodePlatform, embedded: async () => require('../loader/embedded') });
