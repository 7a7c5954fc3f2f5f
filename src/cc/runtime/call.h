// The life of an op: check the inputs, prepare, allocate, run, and free what is no longer needed.
#pragma once

// The area in which the shim writes a call's record, unless it is longer.
#define USUAL_RECORD_BYTES 16384
