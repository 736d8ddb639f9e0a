// The rules that match one of the application's pipelines or shader objects, and the pipelines that
// run in its place. The application's own is always created too.
#pragma once

#include <deque>

#include "common/format/hit_counts.h"
#include "common/format/replace_folder.h"
#include "common/vulkan/owned.h"
#include "layer/state/recording.h"

namespace vkr::layer {

class Replacements {
 public:
  struct Rule {
    Rule(ReplaceRule given, std::shared_ptr<const ShaderCode> given_code, uint32_t given_turn)
        : rule(std::move(given)), code(std::move(given_code)), turn(given_turn) {}

    ReplaceRule rule;
    std::shared_ptr<const ShaderCode> code;
    uint32_t turn;  // The number of its folder, with VKREPLAY_ALTERNATE.
    std::atomic<uint64_t> turns_chosen = 0;
    HitCounts::Counter* hits = nullptr;
    // By the values of the rule's constants. One that could not be created is null.
    std::map<std::vector<double>, Pipeline*> pipelines;
  };

  // For a pipeline or a shader object that the application has just created. The latter has no
  // pipeline layout, so `own_layout` says how to create one. Returns null if the shader has no
  // rule, or if one cannot be used, which is then reported.
  static std::shared_ptr<Replacements> create(Device& device, Pipeline& original,
                                              const VkPipelineLayoutCreateInfo* own_layout);
  Replacements(Device& device, Pipeline& original) : device_(device), original_(original) {}

  std::deque<Rule>& rules() { return rules_; }
  // The rule must apply to the dispatch. Returns null if there can be no pipeline for it.
  Pipeline* pipeline_for(Rule& rule, const Groups& groups, ByteView pushed);
  VkPipelineLayout layout() const { return layout_; }
  // Gives the name to each pipeline so far, and calls `forward` for it.
  void set_name(const std::string& name, const std::function<void(VkPipeline)>& forward);

 private:
  struct Created {
    Owned<VkPipeline> handle;
    Pipeline pipeline;
  };

  void read_rules(const Path& folder, uint32_t turn);
  void create_first_pipelines(const VkPipelineLayoutCreateInfo* own_layout);
  // Finds or adds the entry of `created_`, which compile() then gives its handle.
  Created& describe_pipeline(const Rule& rule, PipelineState state);
  void compile(Created& made) const;
  void compile_all();

  Device& device_;
  Pipeline& original_;
  bool shader_has_rules_ = false;
  std::deque<Rule> rules_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  // One of these two keeps it valid, if it is needed after the application's call has returned.
  std::shared_ptr<KeepAlive> retained_layout_;
  Owned<VkPipelineLayout> own_layout_;

  std::mutex mutex_;  // Guards the members below, and Rule::pipelines.
  // Rules share them. The key has the hash of the code.
  std::map<std::pair<std::string, PipelineState>, std::unique_ptr<Created>> created_;
  std::string name_;
};

}  // namespace vkr::layer
