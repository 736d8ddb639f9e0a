// Three passes for WebGPU, with the features that make its compilers add code: arrays of a run-time
// size, workgroup memory, a uniform, an overridable constant and a texture.
struct Settings { gain: f32, count: u32 }
override bins: u32 = 8;

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@group(0) @binding(2) var<storage, read_write> counts: array<u32>;
@group(0) @binding(3) var picture: texture_storage_2d<rgba8unorm, write>;
var<workgroup> bin_of: array<u32, 64>;

@compute @workgroup_size(64)
fn fill(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < settings.count) { values[id.x] = f32(id.x * 37u % 101u) * settings.gain; }
}

@compute @workgroup_size(64)
fn count(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  bin_of[lane] = u32(values[id.x]) % bins;
  workgroupBarrier();
  var found = 0u;
  for (var n = 0u; n < 64u; n++) { found += u32(bin_of[n] == lane); }
  if (lane < bins) { counts[id.x / 64u * bins + lane] = found; }
}

@compute @workgroup_size(8, 8)
fn draw(@builtin(global_invocation_id) id: vec3u) {
  textureStore(picture, id.xy, vec4f(values[id.y * 16u + id.x] / 256.0, 0.5, 0.25, 1.0));
}
