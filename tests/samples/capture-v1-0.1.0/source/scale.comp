#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Push { float factor; } push;
#define i gl_GlobalInvocationID.x
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(constant_id = 0) const int REPEATS = 2;
layout(constant_id = 1) const float BIAS = 0;
void main() { 
  float v = x[i], s = v;
  for (int n = 0; n < REPEATS / 2; ++n) s = sin(s);
  if (i % 32 == 0) v += 2;
  y[i] = v * push.factor + BIAS + (s > 1000 ? 1 : 0);
 }
