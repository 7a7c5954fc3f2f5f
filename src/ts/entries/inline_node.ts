// The entry point for Node that needs no other file.
import { embeddedBinary } from '../loader/embedded';
import { nodePlatform } from '../loader/node_platform';
import { register } from '../loader/register';

export * from '../index';

register({ ...nodePlatform, ownBinaries: (variant) => [embeddedBinary(variant)] });
