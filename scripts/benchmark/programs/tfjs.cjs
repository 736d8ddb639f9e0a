// Runs a network of separable convolutions with the WebGPU kernels of TensorFlow.js, on Dawn.
// usage: node tfjs.cjs NODE_MODULES IMAGES SIDE LAYERS REPEATS OUTPUT
const { writeFileSync } = require("node:fs");

async function main(modules, images, side, layers, repeats, output) {
  const { create, globals } = await import(`${modules}/webgpu/index.js`);
  Object.assign(globalThis, globals);
  const gpu = create(["backend=vulkan"]);
  Object.defineProperty(globalThis, "navigator", { value: { gpu, userAgent: "" } });
  const tf = require(`${modules}/@tensorflow/tfjs-core`);
  require(`${modules}/@tensorflow/tfjs-backend-webgpu`);
  if (!(await tf.setBackend("webgpu"))) throw new Error("WebGPU did not start");
  // There is no CPU back end to take the small tensors.
  tf.env().set("WEBGPU_CPU_FORWARD", false);

  let seed = 0;
  const random = (shape, inputs) => tf.randomNormal(shape, 0, Math.sqrt(2 / inputs), "float32", ++seed);
  const pictures = random([+images, +side, +side, 3], 2);
  const first = random([3, 3, 3, 32], 27);
  const blocks = Array.from({ length: layers }, (_, number) => 32 << number).map((channels) => [
    random([3, 3, channels, 1], 9),
    random([1, 1, channels, 2 * channels], channels),
  ]);
  const last = random([32 << layers, 1000], 32 << layers);
  const classify = async () => {
    const scores = tf.tidy(() => {
      let x = tf.relu6(tf.conv2d(pictures, first, 2, "same"));
      for (const [number, [depthwise, pointwise]] of blocks.entries()) {
        x = tf.relu6(tf.depthwiseConv2d(x, depthwise, 1 + (number % 2), "same"));
        x = tf.relu6(tf.conv2d(x, pointwise, 1, "same"));
      }
      return tf.matMul(tf.mean(x, [1, 2]), last);
    });
    const values = await scores.data();
    scores.dispose();
    return values;
  };
  // The first time creates the pipelines.
  let values = await classify();
  const start = performance.now();
  for (let done = 1; done < repeats; ++done) values = await classify();
  console.log("seconds", ((performance.now() - start) / 1000).toFixed(6));
  writeFileSync(output, values);
  tf.backend().device.destroy();
  // Dawn's instance must not be collected while its device is in use.
  return gpu;
}

main(...process.argv.slice(2)).then(() => process.exit(0));
