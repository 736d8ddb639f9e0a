#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float factor; } push;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Unused { uint y_bits[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(constant_id = 3) const uint STEP = 1;
layout(constant_id = 4) const float factor = 1;
void main() {
  const uint i = gl_GlobalInvocationID.x;
  y[i] = x[i * STEP % 256] * push.factor * factor;
}
