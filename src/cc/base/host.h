// The functions that C calls in JavaScript, on the calling thread only. `hostFunctions` in runtime.ts supplies them.
#pragma once

#include "base/base.h"

#define IMPORT(name) __attribute__((import_name(#name)))

// Views of the memory are out of date.
IMPORT(on_heap_growth) void on_heap_growth(void);

// Asks JavaScript to free what it can make again, such as programs. Returns whether it freed anything.
IMPORT(on_full_heap) bool on_full_heap(void);

// The engine's Math.log, for results that must have the bits of tfjs's JavaScript.
IMPORT(engine_log) double engine_log(double x);
