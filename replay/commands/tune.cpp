#include "replay/commands/tune.h"

#include <algorithm>
#include <cmath>

#include "common/os/process.h"
#include "common/os/signals.h"
#include "common/os/system.h"
#include "replay/commands/each_variant.h"
#include "replay/commands/history.h"

namespace vkr {
namespace {

constexpr size_t kBatch = 12;
constexpr size_t kFinalists = 4;
constexpr double kScreeningS = 1;
constexpr uint64_t kProgressVersion = 1;

// The results so far of a search that has not ended. They only steer it: the winner is always
// checked and measured anew, so even a forged file cannot make a wrong one.
class Checkpoint {
 public:
  Checkpoint(const CaptureFolder& folder, const std::string& key, bool restart)
      : folder_(folder), file_(Path("history") / strf("tune-{}.json", short_hash(bytes_of(key)))) {
    if (restart || !fs::exists(folder.path() / file_)) return;
    const std::string name = (folder.path() / file_).string();
    const Json json = parse_json(read_file_inside(folder.path(), file_, kMaxJsonBytes), name);
    const Field root(json, name);
    root.expect_format("vkreplay-tune", kProgressVersion);
    for (const Field& entry : root["candidates"].items())
      entries[entry["label"].string()] = entry.json();
  }

  // A capture that is read-only is tuned all the same, and only cannot resume.
  bool save() const try {
    Json json = {
        {"format", "vkreplay-tune"}, {"version", kProgressVersion}, {"candidates", Json::array()}};
    for (const auto& [label, entry] : entries) json["candidates"].push_back(entry);
    make_folders(path_inside(folder_.path(), "history"));
    replace_file(folder_.path() / file_, bytes_of(json_line(json)));
    return true;
  } catch (const Error&) {
    return false;
  }

  void discard() const {
    std::error_code ignored;
    if (!fs::is_symlink(folder_.path() / "history", ignored))
      fs::remove(folder_.path() / file_, ignored);
  }

  std::map<std::string, Json> entries;  // By label.

 private:
  const CaptureFolder& folder_;
  Path file_;
};

// All that a candidate's result depends on, apart from its label.
std::string conditions_key(const TuneRequest& request, VariantMaker& maker) {
  const ContestOptions& options = request.contest;
  const measure::Tolerance& tolerance = options.check.tolerance;
  return json_line({os::host_name(), os::variable("VK_DRIVER_FILES"),
                    os::variable("VK_ICD_FILENAMES"), options.replay.device,
                    options.replay.isolation.driver, options.replay.memory, options.replay.queue,
                    options.replay.compiler, options.timing.mode, or_null(options.timing.flush_mb),
                    options.timing.caches, options.check.types, or_null(tolerance.absolute),
                    or_null(tolerance.relative), or_null(tolerance.ulps), or_null(tolerance.nmse),
                    request.space.base.file.empty()
                        ? ""
                        : short_hash(bytes_of(read_file(request.space.base.file))),
                    maker.source() != nullptr ? maker.source()->files : SourceTree()});
}

bool is_right_and_timed(const Json& entry) {
  return !entry["time_ratio"].is_null() && (entry["check"]["verdict"] == "bit-exact" ||
                                            entry["check"]["verdict"] == "within-tolerance");
}

Json parameters_json(const VariantSpec& variant) {
  Json json = Json::object();
  for (const auto& [option, list] :
       {std::pair("-D", &variant.defines), std::pair("--spec", &variant.specs),
        std::pair("--push", &variant.pushes)})
    for (const Assignment& given : *list) json[strf("{} {}", option, given.name)] = given.value;
  if (variant.subgroup_size) json["--subgroup-size"] = strf("{}", *variant.subgroup_size);
  return json;
}

double score_of(const Json& entry) {
  return is_right_and_timed(entry) ? entry["time_ratio"].get<double>() : HUGE_VAL;
}

class Tuner {
 public:
  Tuner(const CaptureFolder& folder, VariantMaker& maker, const TuneRequest& request)
      : folder_(folder),
        request_(request),
        maker_(maker),
        space_(request.space, named_shader()),
        search_(
            space_.sizes(),
            [this](const measure::Point& point) { return space_.variant(point).has_value(); },
            request.max_candidates, space_.start()),
        checkpoint_(folder, conditions_key(request, maker_), request.restart) {}

  Result tune() {
    try {
      for (auto points = search_.next(kBatch); !points.empty(); points = search_.next(kBatch))
        screen(points);
    } catch (const Error&) {
      if (os::interruption() != 0 && saved_)
        throw Error::could_not("interrupted; the same command resumes the search");
      throw;
    }
    if (tried_.empty())
      throw Error::bad_input(
          "no candidate is left: each breaks --where, or has a formula that gives no whole number");
    std::ranges::stable_sort(tried_, {}, [](const Tried& tried) { return score_of(tried.entry); });
    Result result{identity_json(folder_)};
    Json& json = result.json;
    json.update({{"exhaustive", search_.exhaustive()},
                 {"resumed", resumed_},
                 {"winner", nullptr},
                 {"device", nullptr},
                 {"baseline", nullptr},
                 {"variants", Json::array()},
                 {"notes", Json::array()},
                 {"candidates", Json::array()}});
    for (const Tried& tried : tried_) {
      json["candidates"].push_back(tried.entry);
      json["candidates"].back()["parameters"] = parameters_json(tried.variant);
    }
    if (!is_right_and_timed(tried_[0].entry)) {
      for (const Tried& tried : tried_)
        result.status = worse(result.status, tried.entry.contains("error")
                                                 ? tried.entry["error"]["status"].get<ExitStatus>()
                                                 : kDiffers);
    } else {
      // The best of many was partly lucky, so what is reported of it comes from a run of its own.
      const VariantSpec best = run_final();
      const Result fresh = hold_contest(folder_, maker_, {best}, request_.contest);
      json.update(fresh.json);
      result.status = fresh.status;
      if (json["variants"][0]["verdict"] == "faster") json["winner"] = best.label();
      if (request_.keep_history && !json["baseline"].is_null())
        add_to_history(folder_, "tune", maker_, {best}, json);
    }
    checkpoint_.discard();
    return result;
  }

 private:
  struct Tried {
    VariantSpec variant;
    Json entry;
  };

  // The source may have constants that the captured shader lacks, and may not compile without -D.
  Shader named_shader() {
    VariantSpec first = request_.space.base;
    for (const auto& [kind, given] : request_.space.parameters)
      if (kind == SpaceSpec::kDefine && !given.value.starts_with('{'))
        first.defines.push_back({given.name, expand_values(given.value)[0]});
    try {
      return maker_.make(first);
    } catch (const Error&) {
      if (first.defines.empty() && first.source == VariantSpec::kSpirv) throw;
      return maker_.captured();
    }
  }

  void screen(const std::vector<measure::Point>& points) {
    std::vector<VariantSpec> fresh;
    for (const measure::Point& point : points) {
      const VariantSpec variant = *space_.variant(point);
      if (checkpoint_.entries.contains(variant.label()))
        resumed_ += labels_.contains(variant.label()) ? 0 : 1;
      else if (std::ranges::find(fresh, variant) == fresh.end())
        fresh.push_back(variant);
    }
    if (!fresh.empty()) {
      ContestOptions options = request_.contest;
      options.timing.budget_s =
          std::min(options.timing.budget_s.value_or(kScreeningS), kScreeningS);
      const Result result = hold_contest(folder_, maker_, fresh, options);
      for (const Json& entry : result.json["variants"]) checkpoint_.entries[entry["label"]] = entry;
      saved_ = checkpoint_.save();
    }
    for (const measure::Point& point : points) {
      const VariantSpec variant = *space_.variant(point);
      const Json& entry = checkpoint_.entries[variant.label()];
      if (is_right_and_timed(entry)) search_.record(point, score_of(entry));
      if (labels_.insert(variant.label()).second) tried_.push_back({variant, entry});
    }
    const Tried& best = *std::ranges::min_element(
        tried_, {}, [](const Tried& tried) { return score_of(tried.entry); });
    request_.progress(
        strf("{} of {} candidates; {}", tried_.size(), search_.planned(),
             is_right_and_timed(best.entry)
                 ? strf("best so far {:.3f}: {}", score_of(best.entry), best.variant.label())
                 : "none is right so far"));
  }

  // The leaders meet in one race, since they were screened at different times.
  VariantSpec run_final() {
    std::vector<VariantSpec> finalists;
    for (const Tried& tried : tried_)
      if (finalists.size() < kFinalists &&
          score_of(tried.entry) <= 1.05 * score_of(tried_[0].entry))
        finalists.push_back(tried.variant);
    if (finalists.size() == 1) return finalists[0];
    request_.progress(strf("measuring the best {} again", finalists.size()));
    const std::vector<Json> entries =
        hold_contest(folder_, maker_, finalists, request_.contest).json["variants"];
    return finalists[std::ranges::min_element(entries, {}, score_of) - entries.begin()];
  }

  const CaptureFolder& folder_;
  const TuneRequest& request_;
  VariantMaker& maker_;
  Space space_;
  measure::Search search_;
  Checkpoint checkpoint_;
  std::vector<Tried> tried_;
  std::set<std::string> labels_;
  size_t resumed_ = 0;
  bool saved_ = false;
};

}  // namespace

Result tune(const TuneRequest& request) {
  VariantSpec base = request.space.base;
  if (base.empty() && std::ranges::count(request.space.parameters, SpaceSpec::kDefine,
                                         &SpaceSpec::Parameter::kind) > 0)
    base.source = VariantSpec::kEdited;
  const SetVariants set(request.path, {base}, request.selector, request.contest.replay.compiler);
  return for_each_variant(set, [&](const CaptureFolder& folder, VariantMaker& maker) {
    return Tuner(folder, maker, request).tune();
  });
}

}  // namespace vkr
