#include "replay/commands/stats.h"

#include "common/base/parallel.h"
#include "replay/commands/compile_job.h"
#include "replay/commands/isa_writer.h"
#include "replay/jobs/stats_inputs.h"
#include "replay/process/driver.h"

namespace vkr {
namespace {

// A GPU under a driver.
struct Target {
  const process::Chip* chip = nullptr;  // Null for the device that is here.
  ReplayOptions options;
  std::optional<process::Route> route;
  Json device;
  std::string obstacle;

  Json json() const {
    return {{"target", chip != nullptr ? Json(chip->name) : Json()},
            {"gfx", chip != nullptr ? Json(chip->gfx) : Json()},
            {"driver", options.isolation.driver.empty() ? Json() : Json(options.isolation.driver)},
            {"route", route ? Json(route->kind) : Json()},
            {"device", device}};
  }
};

void find_route(Target& target) {
  if (target.chip == nullptr) {
    target.route = {"device", {}, target.options.device};
    return;
  }
  const std::string& driver = target.options.isolation.driver;
  for (const process::Route& route : process::routes_to(*target.chip, driver)) {
    const Json found = run_compile_job(route, target.options, {})[0];
    if (found.contains("error")) continue;
    target.route = route;
    target.device = found["device"];
    return;
  }
  target.obstacle = strf(
      "the RADV of {} offers no {} ({}) through the drm-shim or the null device; `vkreplay stats "
      "--list` shows "
      "what it has, and {} unpacks a newer one",
      driver, target.chip->name, target.chip->gfx, process::radv_script());
}

std::vector<Target> find_targets(const StatsRequest& request) {
  std::vector<const process::Chip*> chips;
  for (const std::string& name : request.targets) chips.push_back(&process::find_chip(name));
  if (request.list && chips.empty())
    for (const process::Chip& chip : process::known_chips()) chips.push_back(&chip);
  std::vector<std::string> drivers = request.drivers;
  if (drivers.empty()) drivers = {chips.empty() ? "" : process::installed_radv()};
  if (chips.empty()) chips = {nullptr};
  std::vector<Target> targets;
  for (const process::Chip* chip : chips)
    for (const std::string& driver : drivers) {
      process::driver_environment(driver);
      targets.push_back({chip, request.replay});
      targets.back().options.isolation.driver = driver;
    }
  parallel_for(targets.size(), [&](size_t i) { find_route(targets[i]); });
  return targets;
}

// For each target, an entry for each of the items.
std::vector<std::vector<Json>> compile_all(const std::vector<Target>& targets,
                                           const std::vector<CompileItem>& items) {
  constexpr size_t kItemsPerJob = 8;
  const size_t jobs = (items.size() + kItemsPerJob - 1) / kItemsPerJob;
  std::vector<std::vector<Json>> entries(targets.size(), std::vector<Json>(items.size()));
  parallel_for(targets.size() * jobs, [&](size_t index) {
    const Target& target = targets[index / jobs];
    const size_t first = index % jobs * kItemsPerJob;
    const auto some = std::span(items).subspan(first, std::min(kItemsPerJob, items.size() - first));
    const std::vector<Json> done =
        target.route ? run_compile_job(*target.route, target.options, some) : std::vector<Json>();
    for (size_t i = 0; i < some.size(); ++i) {
      Json& entry = entries[index / jobs][first + i] = {{"label", some[i].shader->label},
                                                        {"statistics", nullptr}};
      entry.update(target.route ? done[i]
                                : Json{{"error", error_json(kCouldNot, target.obstacle)}});
      add_notes(entry, some[i].shader->notes);
    }
  });
  return entries;
}

// A result for each subject, with "targets" that each have a "baseline" and "variants".
std::vector<Json> gather(const StatsInputs& subjects, const std::vector<Target>& targets,
                         IsaWriter& isa) {
  std::vector<CompileItem> items;
  for (const StatsInput& subject : subjects.list)
    for (const Shader& shader : subject.shaders) items.push_back({&subject.capture, &shader});
  std::vector<std::vector<Json>> entries = compile_all(targets, items);
  std::vector<Json> results;
  size_t first = 0;
  for (const StatsInput& subject : subjects.list) {
    Json& json = results.emplace_back(Json{{"path", subject.path.string()}, {"key", subject.key}});
    if (subject.error) {
      json["error"] = error_json(subject.error->status(), subject.error->what());
      continue;
    }
    json.update({{"name", display_name(subject.capture)},
                 {"shader", subject.capture.shader},
                 {"groups", subject.capture.groups}});
    for (size_t i = 0; i < targets.size(); ++i) {
      Json target = targets[i].json();
      Json baseline = std::move(entries[i][first]);
      Json variants = Json::array();
      for (size_t n = 1; n < subject.shaders.size(); ++n)
        variants.push_back(std::move(entries[i][first + n]));
      if (baseline.contains("device")) target["device"] = baseline["device"];
      isa.settle(baseline, variants,
                 strf("{} on {}", subject.path.string(),
                      target["device"].is_null()
                          ? ""
                          : target["device"]["name"].get<std::string>() + ", " +
                                target["device"]["driver_info"].get<std::string>()));
      target.update({{"statistics", (variants.empty() ? baseline : variants[0])["statistics"]},
                     {"baseline", baseline},
                     {"variants", variants}});
      json["targets"].push_back(target);
    }
    first += subject.shaders.size();
  }
  return results;
}

// By the subject's key and the target's name: the entries that came last, for each driver.
using Earlier = std::map<std::pair<std::string, std::string>, std::vector<Json>>;

Earlier load_baseline(const StatsRequest& request, const std::vector<Target>& targets) {
  if (request.baseline.empty()) return {};
  const std::string name = request.baseline.string();
  Json all;
  if (request.baseline.extension() == ".json" && request.baseline.filename() != "capture.json") {
    const Json stored = parse_json(read_file(request.baseline), name);
    all = stored.contains("captures") ? stored["captures"] : Json::array({stored});
  } else {
    IsaWriter unused({});
    all = gather(load_stats_inputs(request.baseline, {}, {}, ""), targets, unused);
  }
  Earlier earlier;
  for (const Field& subject : Field(all, name).items())
    for (const Field& target :
         subject.find("error") ? std::vector<Field>() : subject["targets"].items()) {
      const std::vector<Field> variants = target["variants"].items();
      const auto chip = target.find("target");
      earlier[{subject["key"].string(), chip ? chip->string() : ""}].push_back(
          variants.empty() ? target["baseline"].json() : variants[0].json());
    }
  return earlier;
}

class Judge {
 public:
  Judge(const StatsRequest& request, Earlier earlier)
      : request_(request), earlier_(std::move(earlier)) {}

  // A variant is held against the captured shader; that against --baseline, or else the first
  // driver.
  void judge(Json& subject) {
    const size_t drivers = std::max<size_t>(request_.drivers.size(), 1);
    Json& targets = subject["targets"];
    for (size_t i = 0; i < targets.size(); ++i) {
      Json& target = targets[i];
      const auto found =
          earlier_.find({subject["key"], target["target"].is_null() ? "" : target["target"]});
      Json before = i % drivers > 0 ? if_compiled(targets[i - i % drivers]["baseline"]) : Json();
      const bool is_new = found == earlier_.end() && !request_.baseline.empty();
      if (found != earlier_.end())
        before = found->second[std::min(i % drivers, found->second.size() - 1)];
      if (is_new) add_notes(target["baseline"], {"it is not in the baseline"});
      // A driver that lacks the chip says nothing of the shader.
      if (target["route"].is_null()) before = nullptr;
      // With variants, the limits are for them.
      one(target["baseline"], before, target["variants"].empty() ? request_.limits : StatsLimits(),
          is_new);
      for (Json& variant : target["variants"])
        one(variant, if_compiled(target["baseline"]), request_.limits, false);
    }
  }

  ExitStatus finish() const {
    if (request_.limits.compares() && !compared_ && any_statistics_)
      throw Error::bad_input(
          "there is nothing to hold a gain against; give a variant, a second --driver, or a "
          "--baseline with the same shaders and targets");
    return worse(status_, any_statistics_ ? kFine : kCouldNot);
  }

 private:
  // Only --baseline can excuse a failure to compile, as one that was known.
  static Json if_compiled(const Json& entry) { return entry.contains("error") ? Json() : entry; }

  void one(Json& entry, const Json& before, const StatsLimits& limits, bool is_new) {
    compared_ = compared_ || !before.is_null();
    any_statistics_ = any_statistics_ || !entry["statistics"].is_null();
    status_ = worse(status_, judge_statistics(entry, before, limits, is_new));
    if (entry.contains("error") && entry["error"]["status"] == kBadInput) status_ = kBadInput;
  }

  const StatsRequest& request_;
  Earlier earlier_;
  ExitStatus status_ = kFine;
  bool compared_ = false;
  bool any_statistics_ = false;
};

}  // namespace

Result stats(const StatsRequest& request) {
  if (request.list != request.path.empty())
    throw Error::bad_input("give either a DIR or --list; see vkreplay stats --help");
  if (!request.targets.empty() && !request.replay.device.empty())
    throw Error::bad_input("--device does not go with --target");
  Result result;
  if (request.list) {
    result.json["available"] = Json::array();
    for (const Target& target : find_targets(request))
      if (target.route) result.json["available"].push_back(target.json());
    return result;
  }
  IsaWriter isa(request.isa);
  const StatsInputs subjects =
      load_stats_inputs(request.path, request.variants, request.selector, request.replay.compiler);
  const std::vector<Target> targets = find_targets(request);
  Judge judge(request, load_baseline(request, targets));
  std::vector<Json> all = gather(subjects, targets, isa);
  for (Json& subject : all) {
    if (subject.contains("error"))
      result.status = worse(result.status, subject["error"]["status"].get<ExitStatus>());
    else
      judge.judge(subject);
  }
  result.json = subjects.is_one ? all[0] : Json{{"captures", all}};
  add_notes(result.json, subjects.notes);
  result.status = worse(result.status, judge.finish());
  isa.finish(result);
  return result;
}

}  // namespace vkr
