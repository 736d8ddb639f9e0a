// Builds variants that take the place of steps of a sequence, with bindings of their own.
#pragma once

#include <deque>

#include "replay/source/variant.h"

namespace vkr {

// One shader of a variant. Its views and commands are in the regions of the sequence.
struct StepShader {
  Dispatch dispatch;
  Shader shader;
  std::vector<QueueCommand> commands;
};

using StepShaders = std::vector<StepShader>;

class StepVariants {
 public:
  // The steps are those of `folder`. `scratch` has the values of --scratch.
  StepVariants(const CaptureFolder& folder, const std::vector<std::string>& scratch,
               std::string compiler);

  // Throws if a shader does not compile, or if one of its bindings cannot be bound.
  StepShaders make(const VariantSpec& spec);
  // For a shader that has the bindings of the one step that it replaces.
  StepShaders in_place_of_step(const Shader& shader) const;

  // The other steps that overlap that one step, and differ from it only in their memory. In the
  // application, they would get its variant too.
  std::vector<uint32_t> like_steps() const;

  struct Replays {
    CaptureFolder folder;
    std::vector<Shader> variants;
  };
  // The steps of `window` on memory that all the variants fit, and each variant among those steps.
  // The steps of `also` get each variant's first shader too.
  Replays among(StepRange window, const std::vector<const StepShaders*>& variants,
                const std::vector<std::string>& labels,
                const std::vector<uint32_t>& also = {}) const;

 private:
  VariantMaker& maker_of(uint32_t step);
  StepShader bind(Shader shader, const VariantSpec& spec, uint32_t base, bool prefers_base);
  std::pair<uint32_t, std::vector<View>> default_views(const spirv::Resource& resource,
                                                       std::optional<uint32_t> preferred);
  View new_memory(const std::string& name, const std::string& size);
  std::vector<QueueCommand> commands_before(size_t index, size_t count) const;

  const CaptureFolder& folder_;
  StepRange steps_;
  std::string compiler_;
  Capture sequence_;  // With the regions of new memory added.
  Coverage scratch_;
  std::map<std::pair<std::string, uint64_t>, uint32_t> new_regions_;  // By name and size.
  std::deque<CaptureFolder> step_folders_;
  std::map<uint32_t, VariantMaker> makers_;
};

}  // namespace vkr
