/**
 * The custom nodes of graphs that `registerGraphOps` has executed. A name would not tell, since an application may
 * register an asynchronous op of its own under it.
 */
export const synchronousNodes = new WeakSet<object>();
