#include "replay/gpu/shared_cache.h"

#include "common/base/error.h"
#include "common/base/wire.h"

namespace vkr::gpu {

SharedCache::SharedCache(const Device& device, const Shader& shader) : device_(device) {
  if (device.cache_folder.empty()) return;
  file_ = device.cache_folder / short_hash(bytes_of(to_wire(shader.spirv) + to_wire(shader.state)));
  const std::string data = fs::exists(file_) ? read_file(file_) : "";
  const VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0,
                                       data.size(), data.data()};
  cache_ = VKR_CREATE(vk, device.handle(), PipelineCache, info);
}

void SharedCache::save() const {
  if (file_.empty() || !worth_saving_.passed()) return;
  size_t size_bytes = 0;
  vk.GetPipelineCacheData(device_.handle(), handle(), &size_bytes, nullptr);
  Bytes data(size_bytes);
  if (vk.GetPipelineCacheData(device_.handle(), handle(), &size_bytes, data.data()) != VK_SUCCESS)
    return;
  try {
    replace_file(file_, ByteView(data).first(size_bytes));
  } catch (const Error&) {
    // Without room on the disk, the other workers compile the pipeline themselves.
  }
}

}  // namespace vkr::gpu
