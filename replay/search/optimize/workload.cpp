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

}  // namespace

Workload::Workload(const TrialOptions& options) {
  process::ApplicationRun application = options.run();
  application.hint_if_long =
      "If it does not end by itself, give --load COMMAND for a server, or --duration SECONDS";
  const auto run = [&](bool light) {
    ProfiledRun done = run_profiled_or_throw(application, light, "its own shaders");
    application.hint_if_long.clear();
    return done;
  };
  // A server's first load has the same effect.
  if (!options.lifetime.has_load()) {
    process::print_activity("running the application to warm the driver's shader cache");
    run(true);
  }
  process::print_activity("profiling the application");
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
  cost_.run_s = light.ran.loads.empty() ? light.ran.wall_s : light.ran.loads[0].seconds();
  cost_.start_s = light.ran.wall_s - cost_.run_s;
  gpu_ns_ = measure::total_ns(measure::rank(light.log, options.window, {}));
}

std::vector<Target> Workload::costliest(const Selector& selector, size_t max_count) {
  const log::Log& log = profile_.log;
  const Words numbers = classes_->classify(log);
  std::map<uint32_t, Words> members;
  for (const measure::Row& row : profile_.rows)
    for (const uint32_t member : row.members) members[numbers[member]].push_back(member);

  std::map<uint32_t, TimedClass> selected;
  Words order;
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
    if (shape.key.pipeline.shader.empty() || !is_selected(selector, shape)) continue;
    selected[number] = {(*classes_)[number], own.size(), time_ns};
    order.insert(order.end(), own.begin(), own.end());
  }
  std::ranges::sort(order);
  for (uint32_t& member : order) member = numbers[member];

  std::vector<Target> targets;
  for (const SizeBand& band : find_size_bands(selected, order)) {
    const TimedClass& searched = selected.at(band.classes[0]);
    const Words& own = members.at(band.classes[0]);
    Target& target = targets.emplace_back(Target{band, searched.dispatches});
    target.class_share = searched.total_ns / total_ns;
    target.typical_occurrence = occurrences_[own[own.size() / 2]];
    for (const uint32_t number : band.classes) {
      target.count += selected.at(number).count;
      target.share += selected.at(number).total_ns / total_ns;
    }
  }
  std::ranges::stable_sort(targets, std::greater(), &Target::share);
  // The costliest is searched in any case, since the user may have selected it.
  while (targets.size() > max_count ||
         (targets.size() > 1 && targets.back().share < kLeastTargetShare))
    targets.pop_back();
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
  const log::Log& log = profile_.log;
  const auto shape_at = [&](uint32_t index) { return log.shapes[log.dispatches[index].shape].key; };
  const auto size_at = [&](uint32_t index) { return SizeRange::size_of(shape_at(index).groups); };
  Words indices;
  const auto [least, greatest] = std::ranges::minmax(firsts, {}, size_at);
  for (const uint32_t end : {greatest, least})
    if (size_at(end) != size_at(last)) indices.push_back(end);
  indices.push_back(last);
  if (rule.rule.basis != Basis::kEquivalent) {
    indices.push_back(firsts[0]);
    for (const size_t i : sample_push_constants(values, kPushSamples)) indices.push_back(firsts[i]);
  }
  std::vector<SampledDispatch> dispatches;
  for (const uint32_t index : indices)
    if (const SampledDispatch one{shape_at(index), occurrences_[index]};
        std::ranges::count(dispatches, one) == 0)
      dispatches.push_back(one);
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

bool Workload::overlap(const Target& a, const Target& b) const {
  return std::ranges::any_of(segments_, [&](const auto& segment) {
    return measure::has_any(segment.first, a.band.classes) &&
           measure::has_any(segment.first, b.band.classes);
  });
}

}  // namespace vkr
