// What the application's flags and debug options ask of a call.
#pragma once

enum {
  OPTION_WINOGRAD = 1,
  OPTION_REDUCED_PRECISION = 2,
  OPTION_POISON = 4,
  OPTION_SPLIT = 8,
  // Without either of these, the processor and the engine decide.
  OPTION_SHORT_TILE = 16,
  OPTION_TALL_TILE = 32,
  // The engine's compiler leaves loads where they are, so that a tile may use every register.
  OPTION_ORDERED_LOADS = 64,
  // Each forces one of XNNPACK's microkernels on the 8-bit weights that are packed under it.
  OPTION_DOT16X2 = 128,
  OPTION_SDOT = 256,
  OPTION_USDOT = 512,
};
