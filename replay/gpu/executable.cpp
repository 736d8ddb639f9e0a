#include "replay/gpu/executable.h"

namespace vkr::gpu {
namespace {

Statistic convert(const VkPipelineExecutableStatisticKHR& given) {
  switch (given.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR:
      return {given.name, given.value.b32 != VK_FALSE};
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR:
      return {given.name, given.value.i64};
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR:
      return {given.name, given.value.f64};
    default:
      return {given.name, given.value.u64};
  }
}

std::vector<Representation> read_representations(VkDevice device,
                                                 const VkPipelineExecutableInfoKHR& info) {
  const auto call = [&](auto... out) {
    vk.GetPipelineExecutableInternalRepresentationsKHR(device, &info, out...);
  };
  auto all = enumerate<VkPipelineExecutableInternalRepresentationKHR>(
      call, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR});
  std::vector<std::string> texts(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    texts[i].resize(all[i].dataSize);
    all[i].pData = texts[i].data();
  }
  auto count = static_cast<uint32_t>(all.size());
  call(&count, all.data());
  std::vector<Representation> representations;
  for (size_t i = 0; i < all.size(); ++i)
    if (all[i].isText != VK_FALSE)
      representations.push_back({all[i].name, texts[i].substr(0, texts[i].find('\0'))});
  return representations;
}

}  // namespace

Executable read_executable(const Device& device, const Pipeline& pipeline,
                           bool with_representations) {
  if (!device.features().enabled(kStatisticsFeature)) return {};
  const VkPipelineInfoKHR pipeline_info{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr,
                                        pipeline.handle()};
  const auto executables = enumerate<VkPipelineExecutablePropertiesKHR>(
      [&](auto... out) {
        vk.GetPipelineExecutablePropertiesKHR(device.handle(), &pipeline_info, out...);
      },
      {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
  if (executables.empty()) return {};
  // A compute pipeline has one executable.
  Executable executable{executables[0].subgroupSize};
  const VkPipelineExecutableInfoKHR info{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr,
                                         pipeline.handle(), 0};
  for (const auto& statistic : enumerate<VkPipelineExecutableStatisticKHR>(
           [&](auto... out) {
             vk.GetPipelineExecutableStatisticsKHR(device.handle(), &info, out...);
           },
           {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR}))
    executable.statistics.push_back(convert(statistic));
  if (with_representations)
    executable.representations = read_representations(device.handle(), info);
  return executable;
}

}  // namespace vkr::gpu
