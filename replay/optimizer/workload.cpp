#include "replay/optimizer/workload.h"

#include <algorithm>

#include "replay/application/push_sample.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

constexpr double kLeastTargetShare = 0.01;
constexpr size_t kPushSamples = 6;
constexpr size_t kMaxDistinctPushes = 1 << 16;

}  // namespace

Workload::Workload(const TrialOptions& options) {
  const auto run = [&](bool light) {
    return run_profiled_or_throw(options.run(), light, "its own shaders");
  };
  process::print_message("running the application to warm the driver's shader cache");
  run(true);
  process::print_message("profiling the application");
  profile_.log = run(false).log;
  profile_.rows = measure::rank(profile_.log, options.window, {.few_pushes = true});
  profile_.logged_to_end = true;
  if (measure::total_ns(profile_.rows) <= 0)
    throw Error::could_not("no dispatch of {} was timed", options.application[0]);
  for (const log::Device& one : profile_.log.devices)
    if (DeviceTie::of(one.info) != DeviceTie::of(device()))
      throw Error::could_not(
          "{} dispatches on both {} and {}, and a folder is for one device; let it use only one",
          options.application[0], device().name, one.info.name);

  const ProfiledRun light = run(true);
  classes_.emplace(std::vector<const log::Log*>{&profile_.log, &light.log});
  segments_ = measure::find_segments(light.log, classes_->classify(light.log), options.window);
  run_s_ = light.ran.wall_s;
  gpu_ns_ = measure::total_ns(measure::rank(light.log, options.window, {}));
}

std::vector<Target> Workload::costliest(const Selector& selector, size_t max_count) {
  const log::Log& log = profile_.log;
  const Words numbers = classes_->classify(log);
  std::map<uint32_t, Words> members;
  for (const measure::Row& row : profile_.rows)
    for (const uint32_t member : row.members) members[numbers[member]].push_back(member);

  std::vector<Target> targets;
  double total_ns = 0;
  for (auto& [number, own] : members) {
    std::ranges::sort(own);
    std::vector<double> times_ns;
    for (const uint32_t member : own)
      if (const log::Dispatch dispatch = log.dispatches[member]; dispatch.timed())
        times_ns.push_back(dispatch.time_ns);
    if (times_ns.empty()) continue;
    // The first dispatch of a pipeline may include compiling it.
    const double time_ns = measure::middle_mean(times_ns) * static_cast<double>(own.size());
    total_ns += time_ns;
    const log::Shape& shape = log.shapes[log.dispatches[own[0]].shape];
    if (!shape.key.pipeline.shader.empty() && is_selected(selector, shape))
      targets.push_back({number, (*classes_)[number], own.size(), time_ns});
  }
  for (Target& target : targets) target.share /= total_ns;
  std::ranges::stable_sort(targets, std::greater(), &Target::share);
  // The costliest is searched in any case, since the user may have selected it.
  while (targets.size() > max_count ||
         (targets.size() > 1 && targets.back().share < kLeastTargetShare))
    targets.pop_back();
  const Words occurrences = measure::occurrences(log);
  for (Target& target : targets) pick_occurrences(target, members.at(target.number), occurrences);
  return targets;
}

void Workload::pick_occurrences(Target& target, const Words& members,
                                const Words& occurrences) const {
  const log::Log& log = profile_.log;
  target.typical_occurrence = occurrences[members[members.size() / 2]];
  target.other_occurrences = {occurrences[members.front()], occurrences[members.back()]};
  std::set<Bytes> seen;
  std::vector<Bytes> values;
  Words firsts;
  for (const uint32_t member : members) {
    if (!target.dispatches.ignores_some_pushes() || seen.size() == kMaxDistinctPushes) break;
    Bytes pushed = log.arguments[log.dispatches[member].arguments].push_constants;
    pushed.resize(target.dispatches.push_mask.size());
    if (!seen.insert(pushed).second) continue;
    values.push_back(std::move(pushed));
    firsts.push_back(occurrences[member]);
  }
  for (const size_t i : sample_push_constants(values, kPushSamples))
    target.other_occurrences.insert(firsts[i]);
  target.other_occurrences.erase(target.typical_occurrence);
}

bool Workload::overlap(uint32_t a, uint32_t b) const {
  return std::ranges::any_of(segments_, [&](const auto& segment) {
    return std::ranges::count(segment.first, a) > 0 && std::ranges::count(segment.first, b) > 0;
  });
}

}  // namespace vkr
