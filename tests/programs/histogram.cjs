// Runs histogram.wgsl through Dawn, which is npm's webgpu. The last pass is an indirect dispatch.
// usage: node histogram.cjs PACKAGE_FOLDER
const assert = require("node:assert");
const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");

async function main() {
  const { create, globals } = await import(`${process.argv[2]}/index.js`);
  const usage = globals.GPUBufferUsage;
  const gpu = create(["backend=vulkan"]);
  const device = await (await gpu.requestAdapter()).requestDevice();
  const module = device.createShaderModule({ code: readFileSync(`${__dirname}/histogram.wgsl`, "utf8") });
  const buffer = (data, kind) => {
    const made = device.createBuffer({ size: data.byteLength, usage: kind | usage.COPY_SRC | usage.COPY_DST });
    device.queue.writeBuffer(made, 0, data);
    return made;
  };
  const settings = new Uint32Array([0, 250]);
  new Float32Array(settings.buffer)[0] = 1.5;
  const counts = buffer(new Uint32Array(64), usage.STORAGE);
  const grid = buffer(new Uint32Array([2, 2, 1]), usage.INDIRECT);
  const picture = device.createTexture({
    size: [16, 16],
    format: "rgba8unorm",
    usage: globals.GPUTextureUsage.STORAGE_BINDING,
  });
  const resources = [
    { buffer: buffer(settings, usage.UNIFORM) },
    { buffer: buffer(new Float32Array(256), usage.STORAGE) },
    { buffer: counts },
    picture.createView(),
  ];
  const encoder = device.createCommandEncoder();
  for (const [name, bindings] of Object.entries({ fill: [0, 1], count: [1, 2], draw: [1, 3] })) {
    const compute = { module, entryPoint: name, constants: { bins: 16 } };
    const pipeline = device.createComputePipeline({ label: name, layout: "auto", compute });
    const entries = bindings.map((binding) => ({ binding, resource: resources[binding] }));
    const work = encoder.beginComputePass();
    work.setPipeline(pipeline);
    work.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    if (name === "draw") work.dispatchWorkgroupsIndirect(grid, 0);
    else work.dispatchWorkgroups(4);
    work.end();
  }
  const readback = device.createBuffer({ size: 256, usage: usage.MAP_READ | usage.COPY_DST });
  encoder.copyBufferToBuffer(counts, 0, readback, 0, 256);
  device.queue.submit([encoder.finish()]);
  await readback.mapAsync(globals.GPUMapMode.READ);
  const data = new Uint32Array(readback.getMappedRange());
  assert.equal(data.reduce((a, b) => a + b), 256);
  console.log("result", createHash("md5").update(data).digest("hex"));
  device.destroy();
  // Dawn's instance must not be collected while its device is in use.
  return gpu;
}

main();
