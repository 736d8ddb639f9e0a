// A compute pipeline, together with the push constants and workgroup counts to dispatch it with.
#pragma once

#include "common/format/shader.h"
#include "replay/gpu/bindings.h"

namespace vkr::gpu {

// A shader, compiled by the driver and ready to dispatch.
class Pipeline {
 public:
  // `bindings` determines the pipeline layout; the contents of its descriptors are not bound.
  // `keep_representations` asks the driver to keep its internal representations, such as the ISA.
  Pipeline(const Device& device, const Shader& shader, const std::vector<Binding>& bindings,
           bool keep_representations = false);

  VkPipeline handle() const { return pipeline_.get(); }
  const Layout& layout() const { return layout_; }

  // The new bytes must be as many as the old.
  void set_push_constants(const Bytes& bytes) { push_constants_ = bytes; }
  void bind(VkCommandBuffer cmd, const DescriptorSets& sets) const;
  void dispatch(VkCommandBuffer cmd) const;
  // Sets the name that debuggers and tracers show for the pipeline. dispatch_labelled() uses the
  // same name as a debug label around the dispatch.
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
