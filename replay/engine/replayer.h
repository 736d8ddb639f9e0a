#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "replay/engine/binding_plan.h"
#include "replay/engine/region_memory.h"
#include "replay/engine/relocation.h"
#include "replay/engine/replay_device.h"
#include "replay/gpu/pipeline.h"

namespace vkr {

// A shader, compiled and bound to a replayer's memory.
struct Program {
  Shader shader;
  gpu::Pipeline pipeline;
  gpu::DescriptorSets sets;
  Coverage readable;
  Coverage writable;

  // Binds and dispatches.
  void record(VkCommandBuffer cmd) const;
};

// A capture's memory on a device.
class Replayer {
 public:
  // `shaders` are all that build() will be given: they decide the device's features.
  Replayer(const CaptureFolder& folder, const ReplayOptions& options,
           const std::vector<const Shader*>& shaders);

  const Capture& capture() const { return folder_.capture(); }
  const ReplayDevice& host() const { return host_; }
  const gpu::Device& device() const { return host_.device(); }
  std::deque<RegionMemory>& regions() { return regions_; }

  // Several threads may build at a time. Throws if the shader would follow an address that is not
  // ours.
  Program build(const Shader& shader, bool keep_representations = false,
                const std::optional<gpu::Binding>& extra = {});
  // Moves the regions to memory that they have not had before. Programs must be built anew.
  void reallocate();
  // Descriptors into `store_of(region)`.
  Locate locate_in(const std::function<BindableMemory&(RegionMemory&)>& store_of);
  Locate locate_in_work();
  std::vector<gpu::Binding> plan(const Shader& shader, const Locate& locate) const;
  // The shader, unable to follow an address out of this replay's memory.
  Shader guarded(const Shader& shader, bool with_shadow_stores);

  // One submission, under the watch of the parent process.
  void run(const gpu::Record& record) const;
  // Gives back its captured contents to each region that a program built here may have written.
  void record_restore(VkCommandBuffer cmd);
  // Runs the program once on the captured inputs, and readies the regions that `wanted` touches for
  // reading. `before` may change the inputs, and `after` the outcome.
  void run_once(const Program& program, const Coverage& wanted,
                const std::function<void()>& before = {}, const std::function<void()>& after = {});
  // False while a capture has only hashes of its outputs, and no run has given those.
  bool knows_outputs() const { return knows_outputs_; }

 private:
  void learn_outputs();
  void expect_addresses_resolve(const Shader& shader, const std::vector<gpu::Binding>& bindings);
  VkSampler sampler_for(const SamplerInfo& info);

  const CaptureFolder& folder_;
  ReplayDevice host_;
  gpu::Buffer filler_;
  std::deque<RegionMemory> regions_;
  Relocation relocation_;
  std::mutex mutex_;
  std::map<SamplerInfo, Owned<VkSampler>, gpu::SamplerOrder> samplers_;
  std::optional<gpu::Buffer> address_report_;
  std::vector<std::unique_ptr<BindableMemory>>
      retired_;  // Held, or the driver would hand the same pages out again.
  std::vector<std::atomic<bool>> dirty_;
  bool knows_outputs_;
};

}  // namespace vkr
