#include "replay/inspect/describe_steps.h"

#include <algorithm>

#include "common/format/extents.h"
#include "common/spirv/interface.h"

namespace vkr {
namespace {

// For each region, the bytes whose present values come from each step.
class LastWriters {
 public:
  explicit LastWriters(size_t regions) : all_(regions) {}

  const std::map<uint32_t, RangeSet>& in(size_t region) const { return all_[region]; }

  void write(size_t region, const RangeSet& bytes, std::optional<uint32_t> step) {
    for (auto& [writer, own] : all_[region]) own = own - bytes;
    std::erase_if(all_[region], [](const auto& entry) { return entry.second.empty(); });
    if (step) all_[region][*step] = all_[region][*step] | bytes;
  }

  void apply(const QueueCommand& command) {
    if (!command.to) return;
    const std::map<uint32_t, RangeSet> sources =
        command.from ? in(command.from->memory) : std::map<uint32_t, RangeSet>();
    write(command.to->memory, bytes_in(command.data), std::nullopt);
    for (const auto& [step, bytes] : sources)
      if (const RangeSet copied = moved_part(bytes, command.from->range, command.to->range.begin);
          !copied.empty())
        write(command.to->memory, copied, step);
  }

 private:
  std::vector<std::map<uint32_t, RangeSet>> all_;
};

// Adds the bindings through which the dispatch has this kind of access to any of the bytes.
void add_bindings_over(const Dispatch& dispatch, const spirv::Interface& interface,
                       bool spirv::Access::*kind, uint32_t region, const RangeSet& bytes,
                       std::vector<std::string>& names) {
  for (const View& view : dispatch.views) {
    const spirv::Resource* resource = interface.find(view.set, view.binding);
    if (view.region != region || resource == nullptr || !(resource->access.*kind) ||
        (RangeSet(view.range) & bytes).empty())
      continue;
    const std::string name =
        view.set == kAddressedSet ? "addressed" : strf("{}.{}", view.set, view.binding);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
}

}  // namespace

std::vector<StepInfo> describe_steps(const CaptureFolder& folder) {
  const Capture sequence = with_steps(folder.stored());
  LastWriters writers(sequence.regions.size());
  std::map<std::string, spirv::Interface> interfaces;
  std::vector<StepInfo> all;
  for (uint32_t i = 0; i < sequence.steps.size(); ++i) {
    const Step& step = sequence.steps[i];
    const auto [known, is_new] = interfaces.try_emplace(step.shader + step.pipeline.entry_point);
    if (is_new)
      known->second =
          spirv::read_interface(spirv::Module(folder.spirv_of_step(i), step.shader),
                                step.pipeline.entry_point, step.pipeline.specialization);
    StepInfo info{i, display_name(step), step.shader, step.groups, i == sequence.selected_step};
    for (const QueueCommand& command : step.commands) {
      info.commands.push_back({command.kind, bytes_in(command.data).size_bytes()});
      writers.apply(command);
    }
    std::map<uint32_t, StepInput> inputs;
    for (const auto& [region, read] : step.reads)
      for (const auto& [writer, written] : writers.in(region)) {
        const RangeSet both = written & read;
        if (both.empty()) continue;
        StepInput& input = inputs.try_emplace(writer, StepInput{writer}).first->second;
        input.size_bytes += both.size_bytes();
        add_bindings_over(step, known->second, &spirv::Access::read, region, both, input.bindings);
      }
    for (const auto& [writer, input] : inputs) {
      info.inputs.push_back(input);
      all[writer].feeds.push_back(i);
    }
    for (const auto& [region, extents] : step.outputs) {
      writers.write(region, bytes_in(extents), i);
      add_bindings_over(step, known->second, &spirv::Access::written, region, bytes_in(extents),
                        info.writes);
    }
    all.push_back(std::move(info));
  }
  return all;
}

}  // namespace vkr
