#include "engines/gemm/formats.h"

#include "engines/gemm/microkernels.h"
#include "engines/gemm/rounded.h"

// XNNPACK's layout: zeros where its bias would be, then the 8 values of each row.
const Format WIDE_FORMAT = {
    .name = "wide",
    .pack = pack_wide,
    .panel_columns = PANEL_COLUMNS,
    .panel_header_words = PANEL_COLUMNS,
    .step_values = 1,
    .short_tiles = short_tiles,
    .single_rows = single_rows,
    .tall_tiles = tall_tiles,
    .bare_tall_tiles = bare_tall_tiles,
    .tall_rows = TALL_ROWS,
};

// For few columns, with the lanes along the rows: a step is 4 values of one column and 4 of the other.
const Format NARROW_FORMAT = {
    .name = "narrow",
    .pack = pack_narrow,
    .panel_columns = 2,
    .step_values = 4,
    .depends_on_taps = true,
    .any_tile = narrow_tile,
};

// The wide layout, of int32.
const Format INTEGER_FORMAT = {
    .name = "int32",
    .pack = pack_wide,
    .panel_columns = PANEL_COLUMNS,
    .panel_header_words = PANEL_COLUMNS,
    .step_values = 1,
    .short_tiles = integer_tiles,
};

// A tap is a section of the depth, its header holds the columns' scales, and a word is a pair of int16. See rounded.h.
const Format ROUNDED_FORMAT = {
    .name = "rounded",
    .pack = pack_rounded,
    .panel_columns = PANEL_COLUMNS,
    .tap_header_words = PANEL_COLUMNS,
    .step_values = 1,
    .depends_on_taps = true,
    .short_tiles = rounded_tiles,
    .single_rows = rounded_rows,
    .tall_tiles = rounded_tall_tiles,
    .tall_rows = ROUNDED_TALL_ROWS,
};
