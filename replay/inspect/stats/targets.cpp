#include "replay/inspect/stats/targets.h"

#include "common/base/parallel.h"
#include "replay/inspect/stats/compile_job.h"
#include "replay/process/driver.h"

namespace vkr {
namespace {

// Which route works depends on the version of Mesa, so each is tried.
void find_route(CompileTarget& target) {
  StatsTarget& described = target.description;
  if (described.chip.empty()) {
    target.route = {process::RouteKind::kDevice, {}, target.options.device};
    described.route = target.route->kind;
    return;
  }
  for (const process::Route& route :
       process::routes_to(process::find_chip(described.chip), described.driver)) {
    const StatsEntry trial = run_compile_job(route, target.options, {})[0];
    if (trial.error) continue;
    target.route = route;
    described.route = route.kind;
    described.device = trial.device;
    return;
  }
  target.why_no_route = strf(
      "the RADV of {} offers no {} ({}) through the drm-shim or the null device; `vkreplay stats "
      "--list` shows what it has, and {} unpacks a newer one",
      described.driver, described.chip, described.gfx, process::radv_script());
}

// For each target, an entry for each of the items.
std::vector<std::vector<StatsEntry>> compile_all(const std::vector<CompileTarget>& targets,
                                                 const std::vector<CompileItem>& items) {
  constexpr size_t kItemsPerJob = 8;
  const size_t jobs = (items.size() + kItemsPerJob - 1) / kItemsPerJob;
  std::vector<std::vector<StatsEntry>> entries(targets.size(),
                                               std::vector<StatsEntry>(items.size()));
  parallel_for(targets.size() * jobs, [&](size_t index) {
    const CompileTarget& target = targets[index / jobs];
    const size_t first = index % jobs * kItemsPerJob;
    const auto some = std::span(items).subspan(first, std::min(kItemsPerJob, items.size() - first));
    const std::vector<StatsEntry> done =
        target.route ? run_compile_job(*target.route, target.options, some)
                     : std::vector(some.size(),
                                   StatsEntry{.error = Failure{kCouldNot, target.why_no_route}});
    for (size_t i = 0; i < some.size(); ++i) {
      StatsEntry& entry = entries[index / jobs][first + i] = done.at(i);
      entry.label = some[i].shader->label;
      entry.rewrites = some[i].shader->rewriting.steps;
      entry.notes.add(some[i].shader->notes);
    }
  });
  return entries;
}

// `entries` are the captured shader's, followed by each variant's.
TargetStats assemble_target(const StatsTarget& target, std::span<StatsEntry> entries,
                            const std::string& path, IsaWriter& isa) {
  TargetStats stats{target, std::move(entries[0]), {entries.begin() + 1, entries.end()}};
  std::optional<DeviceName>& device = stats.target.device;
  if (stats.baseline.device) device = stats.baseline.device;
  const std::string title =
      strf("{} on {}", path, device ? device->name + ", " + device->driver_info : "");
  const std::string assembly = isa.add(stats.baseline.compiled, title + ", captured");
  for (StatsEntry& variant : stats.variants)
    isa.add_variant(variant.compiled, strf("{}, {}", title, variant.label), assembly);
  return stats;
}

}  // namespace

std::vector<CompileTarget> find_targets(const std::vector<std::string>& chips,
                                        std::vector<std::string> drivers,
                                        const ReplayOptions& options) {
  if (!chips.empty()) process::expect_radv_possible("--target");
  std::vector<StatsTarget> gpus;
  for (const std::string& name : chips) {
    const process::Chip& chip = process::find_chip(name);
    gpus.push_back({chip.name, chip.gfx});
  }
  if (drivers.empty()) drivers = {chips.empty() ? "" : process::installed_radv()};
  if (chips.empty()) gpus.emplace_back();
  std::vector<CompileTarget> targets;
  for (const StatsTarget& gpu : gpus)
    for (const std::string& driver : drivers) {
      process::driver_environment(driver);  // Refuses a wrong path before any work starts.
      CompileTarget& target = targets.emplace_back(CompileTarget{gpu, options});
      target.description.driver = target.options.isolation.driver = driver;
    }
  parallel_for(targets.size(), [&](size_t i) { find_route(targets[i]); });
  return targets;
}

std::vector<ShaderStats> compile_for_targets(const StatsInputs& inputs,
                                             const std::vector<CompileTarget>& targets,
                                             IsaWriter& isa) {
  std::vector<CompileItem> items;
  for (const StatsInput& input : inputs.list)
    for (const Shader& shader : input.shaders) items.push_back({&input.capture, &shader});
  std::vector<std::vector<StatsEntry>> entries = compile_all(targets, items);
  std::vector<ShaderStats> results;
  size_t first = 0;
  for (const StatsInput& input : inputs.list) {
    const std::string path = input.path.string();
    if (input.error) {
      results.push_back({{path}, input.key, Failure::of(*input.error)});
      continue;
    }
    ShaderStats& stats =
        results.emplace_back(ShaderStats{identity_of(path, input.capture), input.key});
    for (size_t i = 0; i < targets.size(); ++i)
      stats.targets.push_back(
          assemble_target(targets[i].description,
                          std::span(entries[i]).subspan(first, input.shaders.size()), path, isa));
    first += input.shaders.size();
  }
  return results;
}

}  // namespace vkr
