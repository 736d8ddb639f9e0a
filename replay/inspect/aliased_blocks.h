// Tells which of the variables that declare one descriptor array are used with each element. A
// bindless shader declares its heap once for each kind of block that it finds there.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "common/spirv/descriptor_indices.h"

namespace vkr {

class AliasedBlocks {
 public:
  AliasedBlocks(const CaptureFolder& folder, const Shader& shader);

  // Returns the binding's resource, with the name, the access and the element type of only those
  // variables that can reach the view. If there are several, their names are joined by " or ".
  spirv::Resource resource_of(const View& view) const;

 private:
  const Shader& shader_;
  std::map<uint32_t, spirv::Indices> indices_;
};

}  // namespace vkr
