#include "replay/worker/sliced_dispatch.h"

#include <algorithm>

#include "replay/spirv/fixed_grid.h"

namespace vkr {
namespace {

constexpr double kSliceS = 0.1;
// The first slice runs before any time is known.
constexpr uint64_t kFirstSliceDivisor = 256;
// Later workgroups may have more work than those timed so far, so slices grow only gradually.
constexpr double kSliceGrowth = 8;
constexpr uint64_t kLargestSliceDivisor = 4;
// Fewer invocations leave most of a GPU idle, so a smaller slice would take just as long.
constexpr uint64_t kLeastSliceInvocations = 1 << 14;
// Workgroups can wait for each other through atomics, if they all fit on the GPU at once. Slicing
// would hang such a dispatch. No GPU holds more invocations than this.
constexpr uint64_t kMostResidentInvocations = 1 << 20;

}  // namespace

std::vector<GridBox> boxes_of(const Groups& grid, uint64_t begin, uint64_t end) {
  const std::array<uint64_t, 3> strides{1, grid[0], uint64_t{grid[0]} * grid[1]};
  std::vector<GridBox> boxes;
  while (begin < end) {
    size_t axis = 2;
    while (begin % strides[axis] != 0 || end - begin < strides[axis]) --axis;
    GridBox& box = boxes.emplace_back();
    for (size_t i = 0; i < 3; ++i) {
      box.first[i] = static_cast<uint32_t>(begin / strides[i] % grid[i]);
      box.count[i] = i < axis ? grid[i] : 1;
    }
    box.count[axis] = static_cast<uint32_t>(
        std::min<uint64_t>((end - begin) / strides[axis], grid[axis] - box.first[axis]));
    begin += box.count[axis] * strides[axis];
  }
  return boxes;
}

std::optional<SlicedDispatch> SlicedDispatch::prepare(Shader& shader, const Capture& capture,
                                                      const gpu::PhysicalDevice& device) {
  if (device.is_cpu() || !shader.interface.workgroup_size) return std::nullopt;
  const auto& size = *shader.interface.workgroup_size;
  // Atomics on the instrumentation's own bindings do not count.
  const bool has_atomics = std::ranges::any_of(capture.views, [&](const View& view) {
    const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
    return resource != nullptr && resource->access.atomic;
  });
  const uint64_t least_invocations =
      has_atomics ? kMostResidentInvocations : kLeastSliceInvocations;
  SlicedDispatch sliced;
  sliced.grid_ = {shader.base_group, shader.groups};
  sliced.total_groups_ = uint64_t{shader.groups[0]} * shader.groups[1] * shader.groups[2];
  sliced.least_groups_ =
      std::max({uint64_t{1}, sliced.total_groups_ / kFirstSliceDivisor,
                least_invocations / std::max<uint64_t>(size[0] * size[1] * size[2], 1)});
  if (sliced.least_groups_ >= sliced.total_groups_) return std::nullopt;
  std::optional<Words> fixed = spirv::with_fixed_grid(shader);
  if (!fixed) return std::nullopt;
  shader.spirv = std::move(*fixed);
  shader.state.flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
  return sliced;
}

double SlicedDispatch::run(const gpu::Device& device, VkCommandBuffer cmd,
                           const gpu::Pipeline& pipeline, const gpu::DescriptorSets& sets) const {
  // The earlier commands must not count towards the time of the first slice.
  device.submit_so_far(cmd);
  const uint64_t most_groups = std::max(least_groups_, total_groups_ / kLargestSliceDivisor);
  const Groups& base = grid_.first;
  double total_s = 0;
  for (uint64_t done = 0, groups = least_groups_; done < total_groups_;) {
    const uint64_t end = std::min(done + groups, total_groups_);
    pipeline.bind(cmd, sets);
    for (const auto& [first, count] : boxes_of(grid_.count, done, end)) {
      gpu::vk.CmdDispatchBase(cmd, base[0] + first[0], base[1] + first[1], base[2] + first[2],
                              count[0], count[1], count[2]);
      gpu::record_barrier(cmd);
    }
    const double time_s = device.submit_so_far(cmd);
    total_s += time_s;
    done = end;
    const double wanted = static_cast<double>(groups) * std::min(kSliceGrowth, kSliceS / time_s);
    groups = std::clamp(static_cast<uint64_t>(wanted), least_groups_, most_groups);
  }
  return total_s;
}

}  // namespace vkr
