// What the shim knows of a C kernel. The build reads these out of the linked kernel table.

export interface InputSpec {
  name: string;
  /** A mask of dtypes, and the flags below. */
  accepts: number;
}

export interface KernelSpec {
  name: string;
  inputs: InputSpec[];
  attrs: string[];
  returnsList: boolean;
}

// See src/cc/kernel_table.h.
export const LIST = 1 << 9;
export const UNREAD = 1 << 10;
export const COMPARED = 1 << 11;
