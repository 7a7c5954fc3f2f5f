// The entry point for Node that needs no other file.
import { inlineBinary } from '../loader/inline_binaries';
import { nodePlatform } from '../loader/node_platform';
import { register } from '../loader/register';

export * from '../index';

register({ ...nodePlatform, ownBinaries: (variant) => [inlineBinary(variant)] });
