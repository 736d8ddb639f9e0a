#version 450
// A soft max over the scores of one attention head, and the product of its result with that head's
// values. It takes the place of two dispatches of llama.cpp, as docs/sequences.md shows. One
// workgroup serves one head, and one invocation gives one element of the head's output.
const uint HEAD_SIZE = 64;
const uint MAX_COLUMNS = 256;  // The length of a row of the value cache.
layout(local_size_x = HEAD_SIZE) in;

// These are the push constants of ggml's soft max.
layout(push_constant) uniform Push {
  uint columns;
  layout(offset = 40) float scale;
};

layout(binding = 0) readonly buffer Scores { float scores[]; };
layout(binding = 1) readonly buffer Mask { float mask[]; };
layout(binding = 2) readonly buffer Values { uint values[]; };  // Pairs of 16-bit floats.
layout(binding = 3) writeonly buffer Result { float result[]; };

shared float weights[MAX_COLUMNS];
shared float greatest[HEAD_SIZE];

float logit(uint column) {
  return scores[gl_WorkGroupID.x * columns + column] * scale + mask[column];
}

void main() {
  const uint lane = gl_LocalInvocationID.x;
  float top = -3e38;
  for (uint column = lane; column < columns; column += HEAD_SIZE) top = max(top, logit(column));
  greatest[lane] = top;
  barrier();
  for (uint other = 0; other < HEAD_SIZE; ++other) top = max(top, greatest[other]);

  for (uint column = lane; column < columns; column += HEAD_SIZE)
    weights[column] = exp(logit(column) - top);
  barrier();

  const uint row = gl_GlobalInvocationID.x;
  float sum = 0;
  float total_weight = 0;
  for (uint column = 0; column < columns; ++column) {
    const uint at = row * MAX_COLUMNS + column;
    sum += weights[column] * unpackHalf2x16(values[at / 2])[at % 2];
    total_weight += weights[column];
  }
  result[row] = sum / total_weight;
}
