// ResizeBilinear, ResizeNearestNeighbor and CropAndResize.
#include "kernels/image/resize.h"

#include "kernels/common/sideways.h"

// On a longer axis, float32 would miss by whole pixels.
static bool fits_float32(int32_t in, int32_t out) { return max_i32(in, out) <= 1 << 22; }

static AxisMap resize_axis(const Op* op, int32_t in, int32_t out, bool bilinear) {
  const bool aligned = attr_flag(op, "alignCorners") && out > 1;
  const double shift = attr_flag(op, "halfPixelCenters") ? 0.5 : 0;
  const double step = (double)(in - aligned) / (out - aligned);
  if (!bilinear && fits_float32(in, out)) return (AxisMap){shift, (float)step, .in_float32 = true};
  return (AxisMap){shift, step, .origin = bilinear ? -shift : 0};
}

Resampling resize_sampling(const Op* op, const Shape* in, const Shape* out, bool bilinear) {
  const Sampling nearest = attr_flag(op, "alignCorners") ? NEAREST : FLOOR;
  return (Resampling){
      .sampling = bilinear && !shape_equal(in, out) ? BILINEAR : nearest,
      .whole.rows = resize_axis(op, in->dims[1], out->dims[1], bilinear),
      .whole.columns = resize_axis(op, in->dims[2], out->dims[2], bilinear),
  };
}

Status expect_images(const Op* op, const Shape* out) {
  const Tensor* images = op_input(op, 0);
  ENSURE(images->size > 0 || shape_product(out, 0, 4) == 0,
         "cannot make images of shape %s from empty ones of shape %s", shape_text(out), shape_text(&images->shape));
  return OK;
}

// Declares the result, of `count` images whose height and width are the attribute `size_name`.
static Status declare_resized(Op* op, DType dtype, int32_t count, const char* size_name) {
  TRY(op_expect_rank(op, 0, 4));
  Shape shape = op_input(op, 0)->shape;
  shape.dims[0] = count;
  TRY(attr_tuple(op, size_name, 0, 2, &shape.dims[1]));
  TRY(expect_images(op, &shape));
  return op_declare_output(op, dtype, shape);
}

Status prepare_resize(Op* op) {
  const Tensor* images = op_input(op, 0);
  return declare_resized(op, resize_method(op) == NEAREST_METHOD ? images->dtype : F32, images->shape.dims[0], "size");
}

static Status resize(Op* op) {
  const bool bilinear = resize_method(op) == BILINEAR_METHOD;
  const Resampling how = resize_sampling(op, &op_input(op, 0)->shape, &op_output(op, 0)->shape, bilinear);
  return resample(op, &how);
}

static bool is_narrow(const Op* op) { return are_narrow(&op_input(op, 0)->shape, &op_output(op, 0)->shape); }

static Status run_resize(Op* op) { return is_narrow(op) ? run_sideways(op, resize) : resize(op); }

#define RESIZE(Name, dtypes, method)                                                                  \
  KERNEL(Name, .inputs = {{"images", dtypes}}, .attrs = {"size", "alignCorners", "halfPixelCenters"}, \
         .prepare = prepare_resize, .run = run_resize, .row = &(const ResizeMethod){method})

RESIZE(ResizeBilinear, REAL, BILINEAR_METHOD)
RESIZE(ResizeNearestNeighbor, F32 | I32, NEAREST_METHOD)

static Status prepare_crop(Op* op) {
  const Shape* boxes = &op_input(op, 1)->shape;
  const Shape* box_images = &op_input(op, 2)->shape;
  ENSURE(boxes->rank == 2 && boxes->dims[1] == 4, "boxes must have shape [n,4], but has %s", shape_text(boxes));
  ENSURE(shape_equal(box_images, &SHAPE(boxes->dims[0])), "boxInd must have shape [%d], but has %s", boxes->dims[0],
         shape_text(box_images));
  int32_t method = BILINEAR;
  TRY(attr_choice_or(op, "method", "bilinear nearest", &method));
  Resampling* how = OP_PLAN(op, Resampling);
  *how = (Resampling){.sampling = (Sampling)method};
  TRY(attr_float_or(op, "extrapolationValue", &how->fill));
  return declare_resized(op, F32, boxes->dims[0], "cropSize");
}

// `from` and `to` are fractions of the distance between the first and the last pixel.
static AxisMap crop_axis(Sampling sampling, float from, float to, int32_t in, int32_t out) {
  const double last = in - 1;
  if (sampling == NEAREST && fits_float32(in, out)) {
    if (out == 1) return (AxisMap){.origin = (float)(0.5 * (from + to) * last), .in_float32 = true};
    const float step = (to - from) * (float)last / (float)(out - 1);
    return (AxisMap){.step = step, .origin = from * (float)last, .in_float32 = true};
  }
  if (out == 1) return (AxisMap){.origin = 0.5 * ((double)from + to) * last};
  return (AxisMap){.step = ((double)to - from) * last / (out - 1), .origin = from * last};
}

static Status resample_as_planned(Op* op) { return resample(op, OP_PLAN(op, Resampling)); }

static Status run_crop(Op* op) {
  const int32_t* in = op_input(op, 0)->shape.dims;
  const int32_t* out = op_output(op, 0)->shape.dims;
  const float* box = op_input(op, 1)->data;
  const int32_t* box_images = op_input(op, 2)->data;
  Resampling* how = OP_PLAN(op, Resampling);
  const bool narrow = is_narrow(op);
  Region* crops = NULL;
  SCRATCH(op->scratch, crops, out[0]);
  for (int32_t i = 0; i < out[0]; i++, box += 4) {
    const int32_t image = box_images[i];
    ENSURE(image >= 0 && image < in[0], "boxInd[%d] is %d, which is not in [0, %d)", i, image, in[0]);
    const AxisMap rows = crop_axis(how->sampling, box[0], box[2], in[1], out[1]);
    const AxisMap columns = crop_axis(how->sampling, box[1], box[3], in[2], out[2]);
    crops[i] = narrow ? (Region){columns, rows, image} : (Region){rows, columns, image};
  }
  how->crops = crops;
  return narrow ? run_sideways(op, resample_as_planned) : resample_as_planned(op);
}

KERNEL(CropAndResize, .inputs = {{"image", REAL}, {"boxes", AS_F32}, {"boxInd", I32}},
       .attrs = {"cropSize", "method", "extrapolationValue"}, .prepare = prepare_crop, .run = run_crop)
