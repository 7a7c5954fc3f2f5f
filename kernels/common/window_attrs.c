#include "kernels/common/window_attrs.h"

#include "runtime/attr.h"

enum { PAD_VALID, PAD_SAME, PAD_EXPLICIT };

// Reads `pad` into a mode, and for PAD_EXPLICIT the amounts before and after each axis of the input.
static Status read_padding(const Op* op, int32_t rank, int32_t* mode, int32_t amounts[][2]) {
  const Attr* pad = attr_get(op, "pad");
  *mode = PAD_EXPLICIT;
  if (pad->kind == ATTR_TEXT) return attr_choice_or(op, "pad", "valid same", mode);
  return attr_tuple(op, "pad", 0, 2 * rank, &amounts[0][0]);
}

Status window_attr(const Op* op, const char* name, int32_t spatial_rank, int32_t* values) {
  const Attr* attr = attr_get(op, name);
  if (attr->kind != ATTR_LIST || attr->count <= spatial_rank) return attr_tuple(op, name, 1, spatial_rank, values);
  int32_t all[MAX_RANK];
  int32_t count = 0;
  TRY(attr_ints(op, name, 0, MAX_RANK, all, &count));
  for (int32_t i = 0; i < spatial_rank; i++) {
    ENSURE(all[i] > 0, "%s must be at least 1, but has 0", name);
    values[i] = all[i];
  }
  return OK;
}

Status window_from_attrs(const Op* op, const Shape* input, int32_t spatial_rank, const int32_t* taps, Window* window) {
  const int32_t rank = spatial_rank + 2;
  ENSURE(input->rank == rank, "the input must have rank %d, but has shape %s", rank, shape_text(input));
  int32_t channels_first = 0;
  int32_t rounding = ROUND_FLOOR;
  int32_t mode = PAD_VALID;
  int32_t strides[3];
  int32_t dilations[3] = {1, 1, 1};
  int32_t amounts[5][2] = {0};
  TRY(attr_choice_or(op, "dataFormat", spatial_rank == 2 ? "NHWC NCHW" : "NDHWC NCDHW", &channels_first));
  TRY(attr_choice_or(op, "dimRoundingMode", "floor round ceil", &rounding));
  TRY(window_attr(op, "strides", spatial_rank, strides));
  if (attr_present(op, "dilations")) TRY(window_attr(op, "dilations", spatial_rank, dilations));
  TRY(read_padding(op, rank, &mode, amounts));

  *window = (Window){
      .spatial_rank = spatial_rank,
      .channels_first = channels_first,
      .batch = input->dims[0],
      .channels = input->dims[channels_first ? 1 : rank - 1],
      .depth = {.in = 1, .out = 1, .taps = 1, .stride = 1, .dilation = 1},
  };
  WindowAxis* const axes[] = {&window->depth, &window->height, &window->width};
  double all_taps = 1;
  for (int32_t i = 0; i < spatial_rank; i++) {
    const int32_t position = 1 + channels_first + i;
    WindowAxis* axis = axes[3 - spatial_rank + i];
    *axis = (WindowAxis){.in = input->dims[position], .taps = taps[i], .stride = strides[i], .dilation = dilations[i]};
    ENSURE(axis->taps > 0, "the filter must not have an axis of length %d", axis->taps);
    all_taps *= axis->taps;
    ENSURE(all_taps < INT32_MAX, "the filter is too large");
    // With one tap it has no effect, so the limit on the window's reach would not bound it.
    if (axis->taps == 1) axis->dilation = 1;

    double before = amounts[position][0];
    double out = 0;
    if (mode == PAD_SAME) {
      out = divide_up(axis->in, axis->stride);
      before = __builtin_floor(__builtin_fmax(0, (out - 1) * axis->stride + window_extent(axis) - axis->in) / 2);
    } else if (mode == PAD_VALID) {
      out = window_places(axis, axis->in, ROUND_FLOOR);
    } else {
      const double padded = before + axis->in + amounts[position][1];
      const bool fits = spatial_rank == 2 || padded >= window_extent(axis);
      out = fits ? window_places(axis, padded, rounding) : 0;
    }
    TRY(window_set_outputs(axis, out, before));
  }
  return OK;
}

void window_follow_rounding(const Op* op, const Shape* dy, Window* window) {
  if (window->spatial_rank != 2 || attr_get(op, "pad")->kind == ATTR_TEXT || attr_present(op, "dimRoundingMode")) {
    return;
  }
  for (int i = 0; i < 2; i++) {
    WindowAxis* axis = i == 0 ? &window->height : &window->width;
    const double reach = (double)axis->out * axis->stride + window_extent(axis);
    if (dy->dims[1 + window->channels_first + i] - 1 == axis->out && reach < INT32_MAX) axis->out++;
  }
}
