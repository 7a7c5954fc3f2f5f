// One network of each family that people run in browsers.
import { Network, type Layer } from './network';

/** The encoder of MiniLM-L6. */
export function miniLm(tokens: number): Network {
  const [features, heads, hidden, blocks] = [384, 12, 1536, 6];
  const net = new Network([tokens, features]);
  const byHead = (x: Layer): Layer =>
    net.transpose(net.reshape(net.dense(x, features), [tokens, heads, features / heads]), [1, 0, 2]);
  let x = net.input;
  for (let i = 0; i < blocks; i++) {
    const attention = net.softmax(net.scale(net.matMul(byHead(x), byHead(x), true), Math.sqrt(heads / features)));
    const mixed = net.reshape(net.transpose(net.matMul(attention, byHead(x)), [1, 0, 2]), [tokens, features]);
    x = net.layerNorm(net.add(x, net.dense(mixed, features)));
    x = net.layerNorm(net.add(x, net.dense(net.gelu(net.dense(x, hidden)), features)));
  }
  return net;
}

export function mobileNetV2(resolution: number): Network {
  const stages = [
    { expansion: 1, channels: 16, blocks: 1, stride: 1 },
    { expansion: 6, channels: 24, blocks: 2, stride: 2 },
    { expansion: 6, channels: 32, blocks: 3, stride: 2 },
    { expansion: 6, channels: 64, blocks: 4, stride: 2 },
    { expansion: 6, channels: 96, blocks: 3, stride: 1 },
    { expansion: 6, channels: 160, blocks: 3, stride: 2 },
    { expansion: 6, channels: 320, blocks: 1, stride: 1 },
  ];
  const net = new Network([1, resolution, resolution, 3]);
  let x = net.conv(net.input, 32, 3, 2, 'relu6');
  for (const { expansion, channels, blocks, stride } of stages) {
    for (let i = 0; i < blocks; i++) {
      const wide = expansion === 1 ? x : net.conv(x, x.shape[3] * expansion, 1, 1, 'relu6');
      const narrow = net.conv(net.depthwise(wide, 3, i === 0 ? stride : 1, 'relu6'), channels, 1, 1);
      x = i === 0 ? narrow : net.add(x, narrow);
    }
  }
  net.dense(net.globalMean(net.conv(x, 1280, 1, 1, 'relu6')), 1000);
  return net;
}

export function resNet18(resolution: number): Network {
  const net = new Network([1, resolution, resolution, 3]);
  let x = net.maxPool(net.conv(net.input, 64, 7, 2, 'relu'), 3, 2);
  for (const channels of [64, 64, 128, 128, 256, 256, 512, 512]) {
    const stride = x.shape[3] === channels ? 1 : 2;
    const skip = stride === 1 ? x : net.conv(x, channels, 1, stride);
    x = net.add(skip, net.conv(net.conv(x, channels, 3, stride, 'relu'), channels, 3, 1), 'relu');
  }
  net.dense(net.globalMean(x), 1000);
  return net;
}
