// The stages that make a recorded program faster, in the order in which they run.
#pragma once

#include "program/graph.h"

// Removes the nodes whose results nothing uses, unless values could make them fail.
void remove_dead_nodes(Program* program);

// Turns elementwise nodes into steps, of a chain or of the epilogue of a product or convolution.
void fuse_steps(Program* program);

// Lets neighbouring nodes take turns band by band, so that what lies between them stays in the cache.
void plan_bands(Program* program);

// Finds where each value dies, which results can overwrite an input, and the peak of memory.
void plan_memory(Program* program);
