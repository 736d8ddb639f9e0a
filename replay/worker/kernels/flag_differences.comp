// Finds the blocks in which a buffer differs from another buffer or from a repeated word. Each
// invocation compares 16 bytes, and each workgroup has one flag. MemoryTransfer runs this kernel.
#version 450

// kBlockBytes in memory_transfer.cpp depends on this size.
layout(local_size_x = 128) in;

layout(set = 0, binding = 0, std430) buffer First { uvec4 first[]; };
layout(set = 0, binding = 1, std430) buffer Second { uvec4 second[]; };
// The flags must be cleared before the dispatch.
layout(set = 0, binding = 2, std430) buffer Flags { uint flags[]; };

// To compare with `second`, `mask` is all ones and `word` is zero. To compare with `word`, `mask`
// is zero.
layout(push_constant) uniform Expected {
  uvec4 mask;
  uvec4 word;
};

void main() {
  const uint invocation = gl_GlobalInvocationID.x;
  const uint count = uint(first.length());
  const uint last = count - 1u;
  // Invocations past the end repeat the last element, which belongs to the same workgroup.
  const uint index = invocation < count ? invocation : last;
  if (first[index] != ((second[index] & mask) | word)) flags[invocation / gl_WorkGroupSize.x] = 1u;
}
