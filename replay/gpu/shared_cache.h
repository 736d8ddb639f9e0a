// Lets the workers of one command use the pipelines that the others have compiled. A driver's own
// cache on disk may be invisible to the processes that are running already.
#pragma once

#include "common/format/shader.h"
#include "common/os/deadline.h"
#include "common/os/files.h"
#include "replay/gpu/device.h"

namespace vkr::gpu {

// A pipeline cache for one pipeline. The driver checks what it finds there, so the cache of another
// pipeline layout or driver costs only time.
class SharedCache {
 public:
  // It has no handle if the device has no cache folder.
  SharedCache(const Device& device, const Shader& shader);

  VkPipelineCache handle() const { return cache_.get(); }
  // Call this when the pipeline has been created. It does nothing if that was quick.
  void save() const;

 private:
  const Device& device_;
  Path file_;
  Owned<VkPipelineCache> cache_;
  Deadline worth_saving_{0.1};
};

}  // namespace vkr::gpu
