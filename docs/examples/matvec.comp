#version 450
// y = W x, with W quantised to four bits: blocks of 32 weights share one scale.
// A workgroup computes ROWS rows, and its invocations share out the blocks of each.

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 32;
layout(constant_id = 1) const uint ROWS = 1;

struct Block {
  float scale;
  uint nibbles[4];
};

layout(binding = 0) readonly buffer Weights { Block weights[]; };
layout(binding = 1) readonly buffer Input { vec4 x[]; };
layout(binding = 2) writeonly buffer Output { float y[]; };
layout(push_constant) uniform Shape {
  uint rows;
  uint columns;
} shape;

shared float partial[ROWS][THREADS];

vec4 unpack(uint bits) {
  return vec4(uvec4(bits, bits >> 4, bits >> 8, bits >> 12) & 15u) - 8.0;
}

float block_dot(uint block, uint column) {
  float sum = 0.0;
  for (uint i = 0; i < 4; ++i) {
    const uint bits = weights[block].nibbles[i];
    sum += dot(unpack(bits), x[column / 4 + 2 * i]);
    sum += dot(unpack(bits >> 16), x[column / 4 + 2 * i + 1]);
  }
  return sum * weights[block].scale;
}

void main() {
  const uint thread = gl_LocalInvocationID.x;
  const uint first_row = gl_WorkGroupID.x * ROWS;
  const uint blocks = shape.columns / 32;

  for (uint r = 0; r < ROWS; ++r) {
    float sum = 0.0;
    if (first_row + r < shape.rows)
      for (uint b = thread; b < blocks; b += THREADS)
        sum += block_dot((first_row + r) * blocks + b, b * 32);
    partial[r][thread] = sum;
  }

  for (uint stride = THREADS / 2; stride > 0; stride /= 2) {
    barrier();
    if (thread < stride)
      for (uint r = 0; r < ROWS; ++r) partial[r][thread] += partial[r][thread + stride];
  }

  if (thread == 0)
    for (uint r = 0; r < ROWS && first_row + r < shape.rows; ++r) y[first_row + r] = partial[r][0];
}
