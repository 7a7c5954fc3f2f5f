// The filter of a Winograd convolution: one packed matrix for each point, from the weight cache if it is there.
#pragma once

#include "convolution.h"
#include "gemm_pack.h"
#include "winograd_axis.h"

// `filter` is the first point's matrix, and the others follow it.
Status winograd_filter(Op* op, const Convolution* conv, const WinogradAxis* down, const WinogradAxis* across,
                       Packed* filter);
