#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float factor; } push;
#define i gl_GlobalInvocationID.x
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(constant_id = 0) const uint N = 1;
void main() { y[i] = x[i] * push.factor * N; }
