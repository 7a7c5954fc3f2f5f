/** The facts of src/cc/program/abi.c. The build puts each one's value in its place, and fails on an unknown name. */
declare const ABI: Readonly<Record<string, number>>;
