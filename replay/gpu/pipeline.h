#pragma once

#include "common/format/shader.h"
#include "replay/gpu/bindings.h"

namespace vkr::gpu {

// A shader, compiled by the driver and ready to dispatch.
class Pipeline {
 public:
  // `bindings` gives the layout's shape. `keep_representations` asks the driver to keep its ISA.
  Pipeline(const Device& device, const Shader& shader, const std::vector<Binding>& bindings,
           bool keep_representations = false);

  VkPipeline handle() const { return pipeline_.get(); }
  const Layout& layout() const { return layout_; }

  void bind(VkCommandBuffer cmd, const DescriptorSets& sets) const;
  void dispatch(VkCommandBuffer cmd) const;
  // For debuggers and tracers: names the pipeline, and the label of dispatch_labelled().
  void set_name(const Device& device, const std::string& name);
  void dispatch_labelled(VkCommandBuffer cmd) const;

 private:
  std::string name_;
  Groups groups_;
  Groups base_group_;
  Bytes push_constants_;
  Layout layout_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace vkr::gpu
