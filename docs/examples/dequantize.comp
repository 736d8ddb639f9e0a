#version 450
// Expands the first rows of W to floats. An invocation writes one weight, and a workgroup a part of
// a column.

layout(local_size_x = 1, local_size_y = 64) in;

struct Block {
  float scale;
  uint nibbles[4];
};

layout(binding = 0) readonly buffer Weights { Block weights[]; };
layout(binding = 2) writeonly buffer Output { float dense[]; };
layout(push_constant) uniform Shape {
  uint rows;
  uint columns;
} shape;

void main() {
  const uint column = gl_GlobalInvocationID.x;
  const uint row = gl_GlobalInvocationID.y;
  if (row >= shape.rows) return;
  const uint block = (row * shape.columns + column) / 32;
  const uint nibble = weights[block].nibbles[column % 32 / 8] >> (column % 8 * 4) & 15u;
  dense[row * shape.columns + column] = (float(nibble) - 8.0) * weights[block].scale;
}
