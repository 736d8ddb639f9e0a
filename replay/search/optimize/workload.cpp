#include "replay/search/optimize/workload.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "common/os/program_name.h"
#include "replay/application/push_sample.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

constexpr double kLeastTargetShare = 0.005;
constexpr size_t kPushSamples = 6;
constexpr size_t kMaxDistinctPushes = 1 << 16;

// A grid that is much smaller no longer fills the GPU, so another variant may be the fastest there.
constexpr uint64_t kMostShrinking = 16;

std::optional<SizeRange> own_sizes_of(const Target& target, const std::vector<Target>& targets) {
  const PipelineKey& pipeline = target.dispatches.shape.pipeline;
  const uint64_t size = SizeRange::size_of(target.dispatches.shape.groups);
  SizeRange range{std::max<uint64_t>(size / kMostShrinking, 1)};
  for (const Target& other : targets) {
    const ShapeKey& shape = other.dispatches.shape;
    if (&other == &target || shape.pipeline.shader != pipeline.shader ||
        specialization_key(shape.pipeline.state) != specialization_key(pipeline.state))
      continue;
    const uint64_t other_size = SizeRange::size_of(shape.groups);
    if (other_size == size) return std::nullopt;
    const auto middle = static_cast<uint64_t>(
        std::sqrt(static_cast<double>(size) * static_cast<double>(other_size)));
    if (other_size < size)
      range.least = std::max(range.least, middle + 1);
    else
      range.greatest = std::min(range.greatest.value_or(middle), middle);
  }
  return range;
}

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
  occurrences_ = measure::occurrences(profile_.log);
  if (measure::total_ns(profile_.rows) <= 0)
    throw Error::could_not("no dispatch of {} was timed", os::program_name(options.application));
  for (const log::Device& one : profile_.log.devices)
    if (DeviceTie::of(one.info) != DeviceTie::of(device()))
      throw Error::could_not(
          "{} dispatches on both {} and {}, and a folder is for one device; let it use only one",
          os::program_name(options.application), device().name, one.info.name);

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
  for (Target& target : targets) {
    const Words& own = members.at(target.number);
    target.typical_occurrence = occurrences_[own[own.size() / 2]];
    target.own_sizes = own_sizes_of(target, targets);
  }
  return targets;
}

void Workload::visit_dispatches(const ShaderRule& rule, const DispatchVisitor& visit) const {
  const log::Log& log = profile_.log;
  std::vector<bool> may_match;
  for (const log::Shape& shape : log.shapes)
    may_match.push_back(shape.key.pipeline.shader == rule.shader &&
                        rule.rule.when.groups.value_or(shape.key.groups) == shape.key.groups);
  for (uint32_t i = 0; i < log.dispatches.size(); ++i) {
    const log::Dispatch dispatch = log.dispatches[i];
    if (!may_match[dispatch.shape]) continue;
    const ShapeKey& shape = log.shapes[dispatch.shape].key;
    const Bytes pushed = log.arguments[dispatch.arguments].push_constants;
    if (rule.rule.applies_to(shape, pushed)) visit(i, shape.groups, pushed);
  }
}

std::vector<SampledDispatch> Workload::sample(const ShaderRule& rule) const {
  std::set<Bytes> seen;
  std::vector<Bytes> values;  // Each is a grid, followed by push constants.
  Words firsts;
  uint32_t last = 0;
  visit_dispatches(rule, [&](uint32_t index, const Groups& groups, const Bytes& pushed) {
    last = index;
    Bytes value(sizeof groups + pushed.size());
    copy_bytes(bytes_at(groups.data(), sizeof groups), value.data());
    copy_bytes(pushed, value.data() + sizeof groups);
    if (!values.empty()) value.resize(values[0].size());
    if (seen.size() == kMaxDistinctPushes || !seen.insert(value).second) return;
    values.push_back(std::move(value));
    firsts.push_back(index);
  });
  if (values.empty()) return {};
  std::set<uint32_t> indices{last};
  if (rule.rule.basis != Basis::kEquivalent || !rule.rule.when.groups) {
    indices.insert(firsts[0]);
    for (const size_t i : sample_push_constants(values, kPushSamples)) indices.insert(firsts[i]);
  }
  const log::Log& log = profile_.log;
  std::vector<SampledDispatch> dispatches;
  for (const uint32_t index : indices)
    dispatches.push_back({log.shapes[log.dispatches[index].shape].key, occurrences_[index]});
  return dispatches;
}

std::pair<double, double> Workload::range_of(const Expression& value,
                                             const ShaderRule& rule) const {
  // This is empty until a dispatch is met. JSON has no infinity.
  std::pair<double, double> range{DBL_MAX, -DBL_MAX};
  visit_dispatches(rule, [&](uint32_t, const Groups& groups, const Bytes& pushed) {
    const double one = value.evaluate(groups, pushed);
    if (std::isfinite(one)) range = {std::min(range.first, one), std::max(range.second, one)};
  });
  return range;
}

bool Workload::overlap(uint32_t a, uint32_t b) const {
  return std::ranges::any_of(segments_, [&](const auto& segment) {
    return std::ranges::count(segment.first, a) > 0 && std::ranges::count(segment.first, b) > 0;
  });
}

}  // namespace vkr
