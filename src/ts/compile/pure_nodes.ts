/**
 * The custom nodes of converted graphs that `registerGraphOps` has executed, and that may be part of a program. A name
 * would not tell, since an application may register an op of its own under it.
 */
export const pureNodes = new WeakSet<object>();
