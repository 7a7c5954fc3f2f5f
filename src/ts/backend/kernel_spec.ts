// What the shim knows of a C kernel. The build reads these out of the linked kernel table.

export interface InputSpec {
  name: string;
  /** A mask of dtypes, and flags such as ABI.LIST. */
  accepts: number;
}

export interface KernelSpec {
  name: string;
  inputs: InputSpec[];
  attrs: string[];
  returnsList: boolean;
  /** The shapes of its results depend on its inputs' values. */
  isSizedByValues: boolean;
}
