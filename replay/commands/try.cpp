#include "replay/commands/try.h"

#include <algorithm>

#include "common/format/replace_rules.h"
#include "replay/commands/findings.h"
#include "replay/commands/profiling.h"
#include "replay/jobs/set_variants.h"

namespace vkr {
namespace {

// New code alone goes to every pipeline of the shader, as after a rebuild. Constants are right only
// for the captured pipeline, and a grid or push constants only for the captured ones.
void write_replacements(const CompareRequest& request, const Path& folder) {
  const VariantSpec spec = or_edited(request.variants)[0];
  const SetVariants set(request.path, {spec}, request.selector, request.contest.replay.compiler);
  std::map<std::string, std::vector<ReplaceRule>> rules;
  make_folders(folder);
  for (const Path& path : set.paths()) {
    const CaptureFolder source(path);
    const Capture& capture = source.capture();
    const Shader variant = set.maker_for(source)->make(spec);
    write_file(folder / (capture.shader + ".spv"), bytes_of(variant.spirv));
    ReplaceRule rule{{capture.pipeline}, {variant.state}};
    if (spec.groups || !spec.groups_formula.empty() || !spec.pushes.empty()) {
      rule.when.groups = capture.groups;
      rule.then.groups = variant.groups;
    }
    if (!spec.pushes.empty()) {
      rule.when.push_constants = capture.push_constants;
      rule.then.push_constants = variant.push_constants;
    }
    if ((rule.when.groups || !spec.specs.empty() || spec.subgroup_size) &&
        std::ranges::count(rules[capture.shader], rule) == 0)
      rules[capture.shader].push_back(rule);
  }
  for (const auto& [shader, list] : rules) write_replace_rules(folder / (shader + ".json"), list);
}

// Times of the original and of the variant, a pair for each round.
struct Pairs {
  std::array<std::vector<double>, 2> sides;

  Json json(const measure::PairedTimingRules& given, const std::string& unit) const {
    // One look at the end, at 95%.
    measure::PairedTiming timing({given.threshold, 0.1});
    for (size_t i = 0; i < sides[0].size(); ++i) timing.add(sides[0][i], sides[1][i]);
    timing.finish();
    return {{"original_" + unit, measure::median(sides[0])},
            {"variant_" + unit, measure::median(sides[1])},
            {"verdict", pace_name(timing.verdict())},
            {"time_ratio", timing.rounds() > 0 ? Json(timing.ratio()) : Json()},
            {"interval",
             timing.interval() ? Json{timing.interval()->low, timing.interval()->high} : Json()}};
  }
};

class Trial {
 public:
  Trial(const TryRequest& request, Path folder) : request_(request), folder_(std::move(folder)) {}

  // Not counted: it fills the driver's shader cache and the system's file cache.
  void warm_up() {
    const Shapes undisturbed = run_timed(0, true);
    for (const auto& [key, shape] : run_timed(1, request_.light)) {
      if (shape.replaced == 0) continue;
      affected_[key].shape = shape;
      if (const auto found = undisturbed.find(key); found != undisturbed.end())
        affected_[key].overlaps = found->second.overlapped > 0;
    }
  }
  bool replaces_any() const { return !affected_.empty(); }

  void run_round(uint64_t round) {
    std::array<Shapes, 2> runs;
    for (const size_t side : {round % 2, 1 - round % 2})
      runs[side] = run_timed(side, request_.light);
    // Wall time comes from runs of its own, since the timer slows the application.
    for (const size_t side : {round % 2, 1 - round % 2})
      if (request_.times_wall)
        wall_.sides[side].push_back(
            checked(process::run_application(application(side)), side).wall_s);
    // Where the application did more work on one side, only as much counts as on the other.
    std::array<double, 2> totals_ns{};
    for (const auto& [key, original] : runs[0]) {
      const auto variant = runs[1].find(key);
      uneven_ = uneven_ || variant == runs[1].end() || variant->second.count != original.count;
      if (variant == runs[1].end()) continue;
      const std::array means_ns{original.total_ns / original.count,
                                variant->second.total_ns / variant->second.count};
      for (size_t side = 0; side < 2; ++side) {
        totals_ns[side] += means_ns[side] * original.count;
        if (affected_.contains(key)) affected_[key].times.sides[side].push_back(means_ns[side]);
      }
    }
    for (size_t side = 0; side < 2; ++side) gpu_.sides[side].push_back(totals_ns[side]);
  }

  void report(Json& json, const std::vector<Json>& compared) const {
    const measure::PairedTimingRules& rules = request_.compare.contest.rules;
    std::multimap<double, Json, std::greater<>> shapes;
    size_t unchecked = 0;
    for (const auto& [key, affected] : affected_) {
      if (affected.times.sides[0].empty()) continue;
      Json entry = affected.shape.identity;
      entry["count"] = static_cast<uint64_t>(affected.shape.count);
      entry["overlaps"] = affected.overlaps;
      entry.update(affected.times.json(rules, "ns"));
      entry["predicted_ratio"] = predicted_ratio(entry, compared);
      entry["checked"] =
          std::ranges::any_of(compared, [&](const Json& one) { return stands_for(one, entry); });
      unchecked += entry["checked"] == true ? 0 : 1;
      shapes.emplace(affected.shape.total_ns, entry);
    }
    json["shapes"] = Json::array();
    for (const auto& [total_ns, entry] : shapes) json["shapes"].push_back(entry);
    json["gpu_time"] = gpu_.json(rules, "ns");
    if (request_.times_wall)
      json["wall_time"] = wall_.json(rules, "s");
    else
      set_unmeasured(json, "wall_time", "--no-wall-time was given");
    if (unchecked > 0)
      add_notes(json, {strf("the variant also ran in {} with no capture, and its output there is "
                            "not checked; `vkreplay capture --each` takes every shape",
                            count_text(unchecked, "shape"))});
    if (uneven_)
      add_notes(json, {"the application's dispatches differ from run to run; GPU times are for "
                       "those of the original's runs"});
  }

 private:
  struct Shape {
    Json identity;
    double count = 0;
    double total_ns = 0;
    uint64_t replaced = 0;
    uint64_t overlapped = 0;
  };
  using Shapes = std::map<std::string, Shape>;
  struct Affected {
    Shape shape;
    Pairs times;
    bool overlaps = false;  // With other dispatches, where the layer adds no barrier.
  };

  static bool stands_for(const Json& compared, const Json& shape) {
    return compared["shader"] == shape["shader"] && compared["groups"] == shape["groups"] &&
           (shape["name"].get<std::string>().empty() || compared["name"] == shape["name"]);
  }

  // Over the captures of that pipeline and grid, each by its time in the application.
  static Json predicted_ratio(const Json& shape, const std::vector<Json>& compared) {
    double weights = 0;
    double sum = 0;
    for (const Json& one : compared) {
      const Json& ratio = one["variants"][0]["time_ratio"];
      if (!stands_for(one, shape) || ratio.is_null()) continue;
      const Json& known = one["in_application"];
      const double weight =
          known.is_null() || known["share"].is_null() ? 1 : known["share"].get<double>();
      weights += weight;
      sum += weight * ratio.get<double>();
    }
    return weights > 0 ? Json(sum / weights) : Json();
  }

  process::ApplicationRun application(size_t side) const {
    return {request_.application,
            {{"VKREPLAY_REPLACE", side == 1 ? folder_.string() : empty_.path().string()},
             {"VKREPLAY_SIZES", "0"}},
            request_.compare.contest.replay.isolation.driver,
            true};
  }

  const process::ApplicationResult& checked(const process::ApplicationResult& ran,
                                            size_t side) const {
    if (!ran.layer.failures.empty()) throw Error::could_not("{}", join(ran.layer.failures, "\n"));
    if (!ran.exit.ok())
      throw Error::could_not("{} {} with {}", request_.application[0], ran.exit.describe(),
                             side == 1 ? "the variant" : "its own shaders");
    return ran;
  }

  Shapes run_timed(size_t side, bool light) const {
    const ProfiledRun run = run_profiled(application(side), light);
    checked(run.ran, side);
    expect_dispatches(run, request_.application[0]);
    Shapes shapes;
    for (const measure::Row& row : measure::rank(run.log, request_.window, {})) {
      const log::Shape& shape = run.log.shapes[run.log.dispatches[row.typical].shape];
      const Json identity = {{"name", shape.key.pipeline.name},
                             {"shader", shape.key.pipeline.shader},
                             {"groups", shape.key.groups}};
      if (row.time.samples > 0)
        shapes[json_line({identity, pipeline_to_json(shape.key.pipeline.state)})] = {
            identity, static_cast<double>(row.members.size()), row.total_ns, row.replaced,
            row.overlapped};
    }
    if (shapes.empty())
      throw Error::could_not("no dispatch of {} was timed", request_.application[0]);
    return shapes;
  }

  const TryRequest& request_;
  Path folder_;
  ScratchFolder empty_;  // So that the layer costs both sides the same.
  std::map<std::string, Affected> affected_;
  Pairs gpu_;
  Pairs wall_;
  bool uneven_ = false;
};

void note_overlap(Json& json) {
  if (std::ranges::none_of(json["shapes"],
                           [](const Json& shape) { return shape["overlaps"] == true; }))
    return;
  add_notes(json, {json["mode"] == "light"
                       ? "the shader overlaps with other dispatches in the application, and the "
                         "prediction is for each dispatch alone"
                       : "the shader overlaps with other dispatches in the application, and these "
                         "GPU times are for each alone; --light measures with the overlap, which "
                         "can leave less of a change"});
}

void note_misprediction(Json& json) {
  constexpr double kLeastMiss = 0.02;
  const Json& gpu = json["gpu_time"];
  if (gpu["predicted_ratio"].is_null() || gpu["interval"].is_null()) return;
  const double predicted = gpu["predicted_ratio"];
  if (predicted < gpu["interval"][0].get<double>() - kLeastMiss ||
      predicted > gpu["interval"][1].get<double>() + kLeastMiss)
    add_notes(json,
              {strf("replay predicted {:+.1f}% of GPU time and the application shows {:+.1f}%, so "
                    "judge further edits of this shader with `try`, not with `compare` alone",
                    100 * (predicted - 1), 100 * (gpu["time_ratio"].get<double>() - 1))});
}

}  // namespace

Result try_variant(const TryRequest& request) {
  if (request.application.empty())
    throw Error::bad_input("no application is given; put its command after --");
  if (request.compare.variants.size() > 1) throw Error::bad_input("try takes one variant");
  if (!request.keep.empty() && !is_vacant(request.keep))
    throw Error::bad_input("{} already exists; name another folder", request.keep.string());

  request.progress("checking the variant in replay");
  const Result replayed = compare(request.compare);
  Result result{{{"path", request.compare.path.string()},
                 {"variant", or_edited(request.compare.variants)[0].label()},
                 {"mode", request.light ? "light" : "exact"},
                 {"rounds", 0},
                 {"ran", nullptr},
                 {"shapes", Json::array()},
                 {"gpu_time", nullptr},
                 {"wall_time", nullptr},
                 {"replay", replayed.json},
                 {"notes", Json::array()}},
                replayed.status};
  Json& json = result.json;
  if (result.status != kFine) {
    add_notes(json, {"the application was not run, since the variant did not pass in replay"});
    return result;
  }

  const ScratchFolder scratch;
  const Path folder = request.keep.empty() ? scratch.path() : absolute_path(request.keep);
  write_replacements(request.compare, folder);
  Trial trial(request, folder);
  request.progress("warming up");
  trial.warm_up();
  json["ran"] = trial.replaces_any();
  if (!trial.replaces_any()) {
    add_notes(json, {"the variant never ran: the application dispatched nothing with the captured "
                     "shader, constants and grid"});
    result.status = kCouldNot;
    return result;
  }
  for (uint64_t round = 0; round < request.rounds; ++round) {
    request.progress(strf("round {} of {}", round + 1, request.rounds));
    trial.run_round(round);
  }
  json["rounds"] = request.rounds;
  add_notes(json, replayed.json.contains("captures") ? replayed.json["notes"] : Json::array());
  trial.report(json, replayed.json.value("captures", Json::array({replayed.json})));
  json["gpu_time"]["predicted_ratio"] = replayed.json["predictions"][0]["time_ratio"];
  note_misprediction(json);
  note_overlap(json);
  return result;
}

}  // namespace vkr
