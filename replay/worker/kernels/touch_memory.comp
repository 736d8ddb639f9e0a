// Brings a range of memory into the GPU's caches, by reading it or by rewriting it with the values
// that it already holds. Each invocation handles 16 bytes. CacheFlusher runs this kernel.
#version 450

// kGroupBytes in cache_flusher.cpp depends on this size.
layout(local_size_x = 128) in;

// If true, both bindings are the same range, and every element is stored back where it came from.
layout(constant_id = 0) const bool kRewrite = false;

// The source is not declared readonly, because the target may be the same memory.
layout(set = 0, binding = 0, std430) buffer Source { uvec4 source[]; };
layout(set = 0, binding = 1, std430) buffer Target { uvec4 target[]; };

const uvec4 kUnlikelyValue = uvec4(0x9E3779B9u);

void main() {
  const uint index = gl_GlobalInvocationID.x;
  const bool in_range = index < uint(source.length());
  const uvec4 value = source[in_range ? index : 0u];
  // A compiler removes a load whose value is unused. When only reading, the kernel therefore stores
  // the value to a scratch buffer on a condition that depends on all 16 bytes and is rarely true.
  const bool is_unlikely = value == kUnlikelyValue;
  if (kRewrite ? in_range : is_unlikely) target[kRewrite ? index : 0u] = value;
}
