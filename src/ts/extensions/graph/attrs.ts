// The attributes of TensorFlow's nodes. Each is honoured by its node, known to change nothing, or refused.
import type { DataType } from '@tensorflow/tfjs-core';

/**
 * As tfjs-converter decodes them. Texts arrive in lower case, and a dtype that tfjs lacks as null. An empty list, a
 * function and a shape of unknown rank arrive as undefined.
 */
export interface Attrs {
  N?: number;
  adj_x?: boolean;
  adj_y?: boolean;
  align?: string;
  align_corners?: boolean;
  axis?: number;
  batch_dim?: number;
  block_size?: number;
  clear_after_read?: boolean;
  clip_boxes?: boolean;
  data_format?: string;
  dilations?: number[];
  dtype?: DataType;
  dynamic_size?: boolean;
  element_dtype?: DataType;
  element_shape?: number[];
  element_shape_except0?: number[];
  epsilon?: number;
  explicit_paddings?: number[];
  exponential_avg_factor?: number;
  fused_ops?: string[];
  half_pixel_centers?: boolean;
  identical_element_shapes?: boolean;
  is_training?: boolean;
  ksize?: number[];
  ksizes?: number[];
  leakyrelu_alpha?: number;
  max?: number;
  min?: number;
  mode?: string;
  narrow_range?: boolean;
  num_args?: number;
  num_bits?: number;
  num_elements?: number;
  pad_per_class?: boolean;
  padding?: string;
  rates?: number[];
  resize_if_index_out_of_bounds?: boolean;
  seed?: number;
  seed2?: number;
  seq_dim?: number;
  shape?: number[];
  strides?: number[];
  summarize?: number;
  transpose_a?: boolean;
  transpose_b?: boolean;
}

export type AttrName = keyof Attrs;

/** Notes of TensorFlow's own, and dtypes, which tensors carry themselves. */
const DESCRIPTIVE = /^(_.*|T[a-zA-Z]*|U|dtype|\w+_d?type)$/;

/** These name something, or tell TensorFlow how to compute the same result. */
const HINTS =
  /^(config|config_proto|executor_type|grad_[abxy]|is_(filter|weight)_const|tensor_array_name|use_cudnn_on_gpu)$/;

/** The values that ask for nothing, and so pass on a node that does not declare the attribute. */
const NEUTRAL: Record<string, RegExp | undefined> = {
  bad_indices_policy: /^(default|error|)$/,
  data_format: /^nd?hwc$/,
  dilations: /^1(,1)*$/,
  filter_format: /^hwio$/,
  num_elements: /^-1$/,
  num_host_args: /^0$/,
};

/** The texts that the nodes which declare these attributes understand. */
const CHOICES: Record<string, RegExp | undefined> = {
  align: /^(left|right)_(left|right)$/,
  data_format: /^(nd?hwc|ncd?hw)$/,
  mode: /^(min_combined|min_first|scaled)$/,
  padding: /^(explicit|same|valid)$/,
};

export function checkAttrs(attrs: Attrs, declared: readonly string[]): void {
  for (const [name, value] of Object.entries(attrs)) {
    if (value === undefined) continue;
    const passes = declared.includes(name)
      ? (CHOICES[name]?.test(value) ?? true)
      : DESCRIPTIVE.test(name) || HINTS.test(name) || NEUTRAL[name]?.test(value);
    if (!passes) throw new Error(`the attribute ${name} = ${JSON.stringify(value)} is not supported`);
  }
}
