#include "replay/compare/step_bindings.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

RangeSet output_in(const Step& step, uint32_t region) {
  const auto found = step.outputs.find(region);
  return found != step.outputs.end() ? bytes_in(found->second) : RangeSet();
}

bool writes_through(const Step& step, const View& view) {
  return view.region && !(output_in(step, *view.region) & RangeSet(view.range)).empty();
}

// Without a step, the name means what the steps before the last one write there. If they write
// nothing there, it means the last one's.
std::vector<std::pair<uint32_t, View>> scratch_views(const CaptureFolder& folder,
                                                     const Capture& sequence, StepRange steps,
                                                     const std::string& name) {
  std::vector<std::pair<uint32_t, View>> found;
  const size_t colon = name.find(':');
  const std::optional<uint64_t> given =
      colon != std::string::npos ? parse_unsigned(name.substr(0, colon)) : std::nullopt;
  for (uint32_t i = steps.first; i <= steps.last; ++i) {
    if (given ? i != *given : i == steps.last && !found.empty()) continue;
    for (const View& view :
         views_of_step(folder, sequence, i, given ? name.substr(colon + 1) : name))
      if (writes_through(sequence.steps[i], view)) found.emplace_back(i, view);
  }
  if (found.empty())
    throw Error::bad_input(
        "--scratch {} names no binding that {} {} {}; give BINDING or STEP:BINDING, as `vkreplay "
        "info` lists them",
        name, steps.size() > 1 ? "steps" : "step", steps.text(),
        steps.size() > 1 ? "write" : "writes");
  return found;
}

}  // namespace

std::vector<View> views_of_step(const CaptureFolder& folder, const Capture& sequence, uint64_t step,
                                const std::string& name) {
  const auto number = static_cast<uint32_t>(std::min<uint64_t>(step, kMaxSteps));
  const Shader shader = captured_shader(CaptureFolder(folder, StepRange{number, number}));
  return views_named(sequence.steps[step], shader.interface, name);
}

Coverage find_scratch(const CaptureFolder& folder, const Capture& sequence, StepRange steps,
                      const std::vector<std::string>& names) {
  const size_t regions = sequence.regions.size();
  Coverage bound(regions);
  std::map<uint32_t, Coverage> bound_by_step;
  for (const std::string& name : names)
    for (const auto& [step, view] : scratch_views(folder, sequence, steps, name)) {
      bound[*view.region].add(view.range);
      bound_by_step.try_emplace(step, regions).first->second[*view.region].add(view.range);
    }
  // A binding may reach far past its data, and a later step may write the same bytes again.
  Coverage results(regions);
  Coverage discarded(regions);
  for (uint32_t i = steps.first; i <= steps.last; ++i) {
    Coverage written(regions);
    for (const auto& [region, extents] : sequence.steps[i].outputs)
      written[region] = bytes_in(extents);
    const Coverage own = written & bound_by_step[i];
    results = (results | written) - own;
    discarded = (discarded | own) - results;
  }
  if (steps.last + 1 == sequence.steps.size()) return bound - results;

  Coverage needed_later(regions);
  Coverage overwritten(regions);
  for (uint32_t i = steps.last + 1; i < sequence.steps.size(); ++i) {
    const Step& step = sequence.steps[i];
    const auto read = [&](size_t region, const RangeSet& bytes, const std::string& reader) {
      needed_later[region] = needed_later[region] | (bytes - overwritten[region]);
      if (!(needed_later[region] & discarded[region]).empty())
        throw Error::bad_input(
            "{} reads what --scratch says no longer matters. Include it in --steps, or let the "
            "variant write that memory too",
            reader);
    };
    for (const QueueCommand& command : step.commands) {
      if (command.from)
        read(command.from->memory, RangeSet(command.from->range), strf("a copy before step {}", i));
      if (command.to)
        overwritten[command.to->memory] = overwritten[command.to->memory] | bytes_in(command.data);
    }
    for (const auto& [region, bytes] : step.reads)
      read(region, bytes, strf("step {} ({})", i, display_name(step)));
    for (const auto& [region, extents] : step.outputs)
      overwritten[region] = overwritten[region] | bytes_in(extents);
  }
  return bound - results - needed_later;
}

}  // namespace vkr
