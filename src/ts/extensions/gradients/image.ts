// The gradients of the ops that sample an image, by that image.
import { tf, type Tensor } from './core';
import { scatter } from './indexing';
import { define, kernel, named, only, spread, withLength, zero } from './rule';

/**
 * Sends each pixel of dy to the pixels that `sample` took it from. Sampling an image of coordinates shows which those
 * are, and an image of ones how much of the pixel lay inside.
 */
function unsample(dy: Tensor, { shape }: Tensor, sample: (image: Tensor) => Tensor, bilinear: boolean): Tensor {
  const pixels = shape.slice(0, 3);
  const coordinates = pixels.map((length, axis) =>
    spread(tf.reshape(tf.range(0, length), withLength([1, 1, 1], axis, length)), pixels),
  );
  const sampled = sample(tf.stack([...coordinates, tf.fill(pixels, 1)], 3));
  const [scaled, inside] = tf.split(tf.reshape(sampled, [-1, 4]), [3, 1], 1);
  const clamp = (x: Tensor): Tensor => tf.minimum(tf.relu(x), tf.sub(pixels, 1));
  const position = clamp(tf.div(scaled, tf.add(inside, tf.equal(inside, 0))));

  // The image's number, and for the nearest pixel all three, are whole but for rounding.
  const blends = [0, +bilinear, +bilinear];
  const first = tf.floor(tf.add(position, tf.mul(tf.sub(1, blends), 0.5)));
  const fraction = tf.mul(tf.sub(position, first), blends);
  // prettier-ignore
  const corners = bilinear ? [[[0, 0, 0]], [[0, 0, 1]], [[0, 1, 0]], [[0, 1, 1]]] : [[[0, 0, 0]]];
  const weights = tf.mul(tf.prod(tf.sub(1, tf.abs(tf.sub(fraction, corners))), 2, true), inside);
  const shares = only(weights, tf.reshape(dy, [inside.size, -1]));
  return scatter(tf.cast(clamp(tf.add(first, corners)), 'int32'), shares, shape, 3);
}

function defineSampler(name: string, saves: string): void {
  define<{ interpolation?: string; method?: string }>(name, saves, (dy, saved, attrs) => {
    const sample = (image: Tensor): Tensor =>
      kernel(name, named(saves, [image, ...saved.slice(1)]), { ...attrs, extrapolationValue: 0, fillValue: 0 });
    const bilinear = name === 'CropAndResize' ? attrs.method !== 'nearest' : attrs.interpolation === 'bilinear';
    return { image: () => unsample(dy, saved[0], sample, bilinear) };
  });
}

export function defineImages(): void {
  for (const name of ['ResizeBicubic', 'ResizeBilinear', 'ResizeNearestNeighbor']) {
    define<object>(name, 'images', (dy, [images], attrs) => {
      const dx = kernel(`${name}Grad`, { dy, images }, attrs);
      // The cpu backend's kernel swaps the height and the width, which a reshape must not hide.
      tf.util.assertShapesMatch(dx.shape, images.shape, `Error in gradient of ${name} on this backend:`);
      return { images: () => dx };
    });
    define<object>(`${name}Grad`, 'dy', (images, [dy], attrs) => ({
      dy: () => kernel(name, { images }, { ...attrs, size: dy.shape.slice(1, 3) }),
      images: zero,
    }));
  }
  defineSampler('CropAndResize', 'image boxes boxInd');
  defineSampler('RotateWithOffset', 'image');
  defineSampler('Transform', 'image transforms');
}
