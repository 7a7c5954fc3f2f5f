// The filter of a Winograd convolution: one packed matrix for each point, from the weight cache if it is there.
#pragma once

#include "engines/gemm/pack.h"
#include "kernels/conv/convolution.h"
#include "kernels/conv/winograd/axis.h"

// `filter` is the first point's matrix, and the others follow it.
Status winograd_filter(Scratch* scratch, const Convolution* conv, const WinogradAxis* down, const WinogradAxis* across,
                       Packed* filter);
