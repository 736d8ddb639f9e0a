// Puts a derived input in place of the captured one, on the device. The captured shader's output on
// that input becomes the expected output.
#pragma once

#include "replay/worker/inputs/input_guard.h"

namespace vkr {

class InputDeriver {
 public:
  // The replayer must not have run a program yet.
  InputDeriver(Replayer& replayer, const Shader& captured);

  const InputPlan& plan() const { return plan_; }
  // The captured shader, with the constants of the input that was loaded last.
  const Program& original() const { return original_; }
  // A default DerivedInput loads the captured input.
  // Returns false if the captured shader would use a missing descriptor on that input, or leave its
  // bounds. It has then not run, and another input must be loaded before anything runs.
  bool load(const DerivedInput& input);
  // Why no guarded input can be loaded, once load() has found that out. Otherwise it is empty.
  const std::string& why_unguarded() const { return why_unguarded_; }
  // Changes the floats that the dispatch reads very slightly, in the working memory only. The next
  // load() undoes that.
  void jitter(bool only_last_bits);

 private:
  // One dispatch of the kernel.
  struct Pass {
    gpu::DescriptorSets sets;
    Words push_constants;
  };

  bool can_guard();
  void add_passes(std::vector<Pass>& passes, size_t array_index, const gpu::Buffer& source,
                  DerivedInput::Step step, uint32_t seed);
  void record(VkCommandBuffer cmd, const std::vector<Pass>& passes) const;

  Replayer& replayer_;
  InputPlan plan_;
  Program original_;
  Shader captured_;
  std::optional<InputGuard> guard_;
  std::string why_unguarded_;
  std::set<uint32_t> regions_;  // Those that are varied or written.
  std::optional<gpu::Buffer> kinds_;
  std::vector<uint32_t> first_kinds_;  // Where each array's kinds start in `kinds_`.
  std::optional<gpu::Pipeline> pipeline_;
};

// Loads the derived input with this id for all later runs, and returns it. Throws if the capture
// has no such input. With an empty id, only the expected output changes.
DerivedInput load_derived_input(Replayer& replayer, const Shader& captured, const std::string& id);

}  // namespace vkr
