// ResizeBilinear, ResizeNearestNeighbor and CropAndResize.
#include "kernels/image/resize.h"

static AxisMap resize_axis(const Op* op, int32_t in, int32_t out, bool bilinear) {
  const bool aligned = attr_flag(op, "alignCorners") && out > 1;
  const double shift = attr_flag(op, "halfPixelCenters") ? 0.5 : 0;
  return (AxisMap){shift, (double)(in - aligned) / (out - aligned), bilinear ? -shift : 0};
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
  if (op_input(op, 0)->dtype == BOOL) TRY(op_convert_input(op, 0, F32));
  return op_declare_output(op, dtype, shape);
}

static Status prepare_resize(Op* op) {
  const bool bilinear = ((const ResizeRow*)op->kernel->row)->bilinear;
  const Tensor* images = op_input(op, 0);
  return declare_resized(op, bilinear ? F32 : images->dtype, images->shape.dims[0], "size");
}

static Status run_resize(Op* op) {
  const bool bilinear = ((const ResizeRow*)op->kernel->row)->bilinear;
  const Resampling how = resize_sampling(op, &op_input(op, 0)->shape, &op_output(op, 0)->shape, bilinear);
  return resample(op, &how);
}

#define RESIZE(Name, dtypes, ...)                                                                     \
  KERNEL(Name, .inputs = {{"images", dtypes}}, .attrs = {"size", "alignCorners", "halfPixelCenters"}, \
         .prepare = prepare_resize, .run = run_resize, .row = &(const ResizeRow){__VA_ARGS__})

RESIZE(ResizeBilinear, REAL, .bilinear = true)
RESIZE(ResizeNearestNeighbor, F32 | I32, .bilinear = false)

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
static AxisMap crop_axis(double from, double to, int32_t in, int32_t out) {
  if (out == 1) return (AxisMap){.origin = 0.5 * (from + to) * (in - 1)};
  return (AxisMap){.step = (to - from) * (in - 1) / (out - 1), .origin = from * (in - 1)};
}

static Status run_crop(Op* op) {
  const int32_t* in = op_input(op, 0)->shape.dims;
  const int32_t* out = op_output(op, 0)->shape.dims;
  const float* box = op_input(op, 1)->data;
  const int32_t* box_images = op_input(op, 2)->data;
  Region* crops = NULL;
  SCRATCH(op->scratch, crops, out[0]);
  for (int32_t i = 0; i < out[0]; i++, box += 4) {
    const int32_t image = box_images[i];
    ENSURE(image >= 0 && image < in[0], "boxInd[%d] is %d, which is not in [0, %d)", i, image, in[0]);
    crops[i] = (Region){crop_axis(box[0], box[2], in[1], out[1]), crop_axis(box[1], box[3], in[2], out[2]), image};
  }
  Resampling* how = OP_PLAN(op, Resampling);
  how->crops = crops;
  return resample(op, how);
}

KERNEL(CropAndResize, .inputs = {{"image", REAL}, {"boxes", AS_F32}, {"boxInd", I32}},
       .attrs = {"cropSize", "method", "extrapolationValue"}, .prepare = prepare_crop, .run = run_crop)
