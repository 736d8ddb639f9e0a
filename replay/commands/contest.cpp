#include "replay/commands/contest.h"

#include "common/base/parallel.h"
#include "common/os/signals.h"
#include "replay/commands/findings.h"
#include "replay/commands/probing.h"
#include "replay/engine/interleaved_timing.h"

namespace vkr {
namespace {

Json untimed_entry(const std::string& reason) {
  return {{"verdict", "unsure"}, {"reason", reason},   {"time_ratio", nullptr},
          {"interval", nullptr}, {"time_ns", nullptr}, {"statistics", nullptr}};
}

Json failed_entry(ExitStatus status, const std::string& message) {
  Json entry = untimed_entry("it could not be run");
  entry["check"] = not_checked_json("it could not be run");
  entry["error"] = error_json(status, message);
  return entry;
}

// The child's side: everything that touches the driver.
class Heat {
 public:
  Heat(const CaptureFolder& folder, const Shader& captured,
       const std::vector<const Shader*>& variants, const ContestOptions& options)
      : options_(options),
        replayer_(folder, options.replay, with(captured, variants)),
        baseline_(replayer_.build(captured, options.isa.wanted())),
        variants_(variants),
        programs_(variants.size()),
        entries_(variants.size(), untimed_entry("its output is wrong")) {
    if (const std::string obstacle = why_untimeable(replayer_.replay_device()); !obstacle.empty())
      throw Error::could_not("nothing can be compared: {}", obstacle);
    if (options.check.enabled) checker_.emplace(replayer_, baseline_, options.check);
    effects_ = checker_ ? checker_->effects()
                        : MemoryEffects::of(baseline_, find_footprint(replayer_, baseline_));
  }

  Json run() {
    // Which of several threads crashed cannot be told, so then each variant gets a heat of its own.
    parallel_for(variants_.size(), [&](size_t i) { build(i); });
    std::vector<const Program*> runners{&baseline_};
    std::vector<size_t> places;
    for (size_t i = 0; i < variants_.size(); ++i)
      if (programs_[i] && qualify(i)) {
        runners.push_back(&*programs_[i]);
        places.push_back(i);
      }
    const InterleavedTimes result =
        time_interleaved(replayer_, runners, effects_, options_.timing, options_.rules);
    for (size_t i = 0; i < places.size(); ++i)
      add_timing(entries_[places[i]], result.times[i + 1], result.paired_timings[i]);

    Json json = {{"device", device_json(replayer_.replay_device().physical())}};
    Json& baseline = json["baseline"];
    baseline["check"] =
        checker_ ? check_json(checker_->original_check()) : not_checked_json(kNotAsked);
    baseline["time_ns"] = summary_json(result.times[0]);
    add_statistics(baseline, replayer_.device(), baseline_.pipeline, options_.isa.wanted());
    add_notes(json, replayer_.replay_device().notes);
    add_notes(json, baseline_.shader.notes);
    add_conditions(json, replayer_, result.conditions, options_.timing, result.times[0].median);
    json["variants"] = entries_;
    return json;
  }

 private:
  static constexpr const char* kNotAsked = "--no-validate was given";

  static std::vector<const Shader*> with(const Shader& first, std::vector<const Shader*> rest) {
    rest.push_back(&first);
    return rest;
  }

  void build(size_t i) {
    try {
      replayer_.replay_device().adapt(*variants_[i]);
    } catch (const Error& error) {
      entries_[i] = failed_entry(error.status(), error.what());
      return;
    }
    programs_[i].emplace(replayer_.build(*variants_[i], options_.isa.wanted()));
    add_statistics(entries_[i], replayer_.device(), programs_[i]->pipeline, options_.isa.wanted());
    add_notes(entries_[i], programs_[i]->shader.notes);
  }

  // A wrong variant is not timed: its time would mean nothing.
  bool qualify(size_t i) {
    const process::FailureAttribution blame(i);
    const Check check =
        checker_ ? checker_->check(*programs_[i]) : Check{OutputVerdict::kNotChecked, kNotAsked};
    entries_[i]["check"] = check_json(check);
    if (check.verdict == OutputVerdict::kDiffers) return false;
    if (!check.passed())
      effects_.add(MemoryEffects::of(*programs_[i], find_footprint(replayer_, *programs_[i])));
    return true;
  }

  void add_timing(Json& entry, const measure::Summary& time,
                  const measure::PairedTiming& timing) const {
    if (timing.rounds() == 0) {
      entry["reason"] = "the dispatch is shorter than a tick of the device's clock";
      return;
    }
    entry.update(
        {{"verdict", pace_name(timing.verdict())},
         {"reason", timing.verdict() == measure::SpeedVerdict::kUnsure
                        ? Json("sampling ended before the verdict was clear")
                        : Json()},
         {"time_ratio", timing.ratio()},
         {"interval",
          timing.interval() ? Json{timing.interval()->low, timing.interval()->high} : Json()},
         {"time_ns", summary_json(time)},
         {"rounds", timing.rounds()}});
    if (checker_ && status_of_check(entry["check"]) != kFine &&
        timing.verdict() == measure::SpeedVerdict::kFaster)
      entry.update(
          {{"verdict", "unsure"}, {"reason", "its output could not be shown to be right"}});
  }

  const ContestOptions& options_;
  Replayer replayer_;
  Program baseline_;
  std::optional<Checker> checker_;
  MemoryEffects effects_;
  std::vector<const Shader*> variants_;
  std::vector<std::optional<Program>> programs_;
  std::vector<Json> entries_;
};

// The parent's side: heats, until each variant has a result or has been found at fault.
class Contest {
 public:
  Contest(const CaptureFolder& folder, VariantMaker& maker, const std::vector<VariantSpec>& specs,
          const ContestOptions& options)
      : folder_(folder),
        captured_(maker.captured()),
        options_(options),
        shaders_(specs.size()),
        entries_(specs.size()) {
    parallel_for(specs.size(), [&](size_t i) {
      entries_[i] = {{"label", specs[i].label()},
                     {"shader", nullptr},
                     {"notes", Json::array()},
                     {"findings", Json::array()}};
      try {
        shaders_[i] = maker.make(specs[i]);
        entries_[i]["shader"] = short_hash(bytes_of(shaders_[i]->spirv));
        entries_[i]["findings"] = findings_json(find_broken_rules(Analysis(*shaders_[i])));
      } catch (const Error& error) {
        os::throw_if_interrupted();
        entries_[i].update(failed_entry(error.status(), error.what()));
      }
    });
  }

  Result hold() {
    std::vector<size_t> runnable;
    for (size_t i = 0; i < shaders_.size(); ++i)
      if (shaders_[i]) runnable.push_back(i);
    if (!runnable.empty()) settle(runnable);
    if (!json_["baseline"].is_null())
      json_["baseline"]["findings"] = findings_json(find_broken_rules(Analysis(captured_)));
    Result result{json_};
    result.json["tolerance"] = tolerance_options(options_.check);
    add_notes(result.json, folder_.capture().notes);
    for (Json& entry : entries_) {
      if (entry.contains("error"))
        result.status = worse(result.status, entry["error"]["status"].get<ExitStatus>());
      else if (options_.check.enabled)
        result.status = worse(result.status, status_of_check(entry["check"]));
    }
    result.json["variants"] = entries_;
    return result;
  }

 private:
  void settle(std::vector<size_t> entrants) {
    std::vector<const Shader*> variants;
    for (const size_t i : entrants) variants.push_back(&*shaders_[i]);
    bool baseline_ran = false;
    Json heat;
    const auto failure = process::run_isolated(
        options_.replay.isolation,
        [&](const process::Send& send) {
          Heat child(folder_, captured_, variants, options_);
          send(nullptr);
          send(child.run());
        },
        [&](const Json& message) {
          baseline_ran = true;
          heat = message;
        });
    if (!heat.is_null()) {
      for (size_t i = 0; i < entrants.size(); ++i)
        entries_[entrants[i]].update(heat["variants"][i]);
      heat.erase("variants");
      json_.update(heat);
    } else if (!baseline_ran) {
      throw Error(failure->status, failure->message);
    } else if (failure->culprit || entrants.size() == 1) {
      const auto culprit = entrants.begin() + static_cast<ptrdiff_t>(failure->culprit.value_or(0));
      entries_[*culprit].update(failed_entry(failure->status, failure->message));
      entrants.erase(culprit);
      if (!entrants.empty()) settle(entrants);
    } else {
      for (const size_t i : entrants) settle({i});
    }
  }

  const CaptureFolder& folder_;
  const Shader& captured_;
  const ContestOptions& options_;
  std::vector<std::optional<Shader>> shaders_;
  std::vector<Json> entries_;
  Json json_ = {{"device", nullptr}, {"baseline", nullptr}};
};

}  // namespace

Result hold_contest(const CaptureFolder& folder, VariantMaker& maker,
                    const std::vector<VariantSpec>& specs, const ContestOptions& options) {
  return Contest(folder, maker, specs, options).hold();
}

}  // namespace vkr
