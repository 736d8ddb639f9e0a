// The two passes of NanFilter. The first marks each dispatch that may have stored a NaN. The second
// passes the copies of the marked dispatches on to the host. Each row of workgroups does one task.
#version 450

// kWorkgroupSize in nan_filter.cpp is this size.
layout(local_size_x = 128) in;

layout(set = 0, binding = 0, std430) buffer OnDevice { uint on_device[]; };
layout(set = 0, binding = 1, std430) writeonly buffer OnHost { uint on_host[]; };

layout(push_constant) uniform Pass {
  uint is_second_pass;
  uint tasks_at;
};

// The words of a FilterTask, which nan_filter.cpp describes.
const uint kFirst = 0u, kCount = 1u, kResultAt = 2u, kIsMarked = 3u, kFirstBefore = 4u,
           kOnlyChanged = 5u, kLeastWord = 6u, kLeastHalf = 7u, kTaskWords = 8u;

uint task(uint word) { return on_device[tasks_at + gl_WorkGroupID.y * kTaskWords + word]; }

void main() {
  const uint id = gl_GlobalInvocationID.x;
  const uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  const uint first = task(kFirst), count = task(kCount);
  if (is_second_pass != 0u) {
    if (id == 0u) on_host[task(kResultAt)] = task(kIsMarked);
    if (task(kIsMarked) == 0u) return;
    for (uint i = id; i < count; i += stride) on_host[first + i] = on_device[first + i];
    return;
  }
  const uint least_word = task(kLeastWord), least_half = task(kLeastHalf);
  bool has_found = false;
  for (uint i = id; i < count && !has_found; i += stride) {
    const uint word = on_device[first + i];
    const uint greater_half = max(word & 0x7FFFu, (word >> 16) & 0x7FFFu);
    if ((word & 0x7FFFFFFFu) >= least_word || greater_half >= least_half)
      has_found = task(kOnlyChanged) == 0u || word != on_device[task(kFirstBefore) + i];
  }
  if (has_found) atomicOr(on_device[task(kResultAt)], 1u);
}
