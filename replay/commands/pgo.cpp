#include "replay/commands/pgo.h"

#include <algorithm>

#include "common/format/pack.h"
#include "replay/commands/findings.h"
#include "replay/commands/probing.h"
#include "replay/instrument/hints.h"

namespace vkr {
namespace {

struct Proposal {
  std::vector<Hint> hints;
  Json entry;
};

bool wins(const Json& entry) { return entry["verdict"] == "faster"; }

class Optimizer {
 public:
  Optimizer(const CaptureFolder& folder, const PgoRequest& request)
      : folder_(folder),
        request_(request),
        maker_(folder, request.contest.replay.compiler),
        probing_{
            request.path, {}, request.contest.replay, request.contest.check, request.use_source},
        subject_(make_subject(maker_, probing_)),
        analysis_(subject_) {}

  Result optimize() {
    Result result{identity_json(folder_)};
    Json& json = result.json;
    const BranchCounters counters(analysis_);
    const Hints hints = propose_hints(
        analysis_, counters.read(run_probed(folder_, subject_,
                                            counters.instrument(request_.contest.replay.compiler),
                                            probing_, json)));
    json.update({{"winner", nullptr},
                 {"baseline", nullptr},
                 {"variants", Json::array()},
                 {"candidates", Json::array()},
                 {"withheld", hints_json(hints.withheld)},
                 {"untried", 0}});
    result.status = status_of_check(json["check"]);
    if (result.status != kFine || hints.proposed.empty()) return result;

    std::vector<Proposal> candidates;
    for (const Hint& hint : hints.proposed)
      if (candidates.size() < request_.max_candidates) candidates.push_back({{hint}});
    json["untried"] = hints.proposed.size() - candidates.size();
    // Compiling the source again may change the time by itself, and no hint is to get the credit.
    if (subject_.spirv != folder_.spirv()) candidates.emplace_back();
    request_.progress(strf("{}: comparing {}", display_name(folder_.capture()),
                           count_text(candidates.size(), "candidate")));
    const std::vector<std::string> notes = json["notes"];
    json.update(compare(candidates));
    double to_beat = 1;
    if (candidates.back().hints.empty() && wins(candidates.back().entry)) {
      to_beat = candidates.back().entry["interval"][0];
      add_notes(json, {"the source is faster than the captured shader with no hint at all, so a "
                       "hint must beat that"});
    }
    const auto helps = [&](const Proposal& candidate) {
      return !candidate.hints.empty() && wins(candidate.entry) &&
             candidate.entry["interval"][1] < to_beat;
    };
    std::ranges::stable_sort(candidates, {}, [](const Proposal& candidate) {
      return candidate.entry["time_ratio"].is_null() ? 1e9
                                                     : candidate.entry["time_ratio"].get<double>();
    });
    std::vector<Proposal> finalists(1);
    for (const Proposal& candidate : candidates) {
      json["candidates"].push_back(candidate.entry);
      if (!helps(candidate)) continue;
      if (finalists[0].hints.size() == 1) finalists.push_back(finalists[0]);
      finalists[0].hints.push_back(candidate.hints[0]);
    }
    json["variants"] = Json::array();
    if (finalists.size() > 1) {
      compare(finalists);
      json["candidates"].insert(json["candidates"].begin(), finalists[0].entry);
      // More hints must earn their place.
      const bool better = helps(finalists[0]) &&
                          (!helps(finalists[1]) ||
                           finalists[0].entry["interval"][1] < finalists[1].entry["interval"][0]);
      finalists = {finalists[better ? 0 : 1]};
    }
    // The best of many was partly lucky, so it is measured again alone.
    if (!finalists[0].hints.empty()) {
      json.update(compare(finalists));
      if (helps(finalists[0])) json["winner"] = keep(finalists[0]);
    }
    add_notes(json, notes);
    return result;
  }

 private:
  Json hints_json(const std::vector<Hint>& hints) const {
    Json all = Json::array();
    for (const Hint& hint : hints) {
      const char* attribute = hint_attribute(hint.kind);
      Json entry = {{"hint", hint_name(hint.kind)},
                    {"attribute", attribute != nullptr ? Json(attribute) : Json()}};
      entry.update(line_json(hint.where));
      entry.update(
          {{"block", analysis_.flow.blocks()[hint.blocks[0]].id}, {"reason", hint.reason}});
      all.push_back(entry);
    }
    return all;
  }

  static std::string label_of(const Json& hints) {
    std::vector<std::string> parts;
    for (const Json& hint : hints)
      parts.push_back(
          hint["hint"].get<std::string>() +
          (hint["line"].is_null()
               ? strf(" %{}", hint["block"].dump())
               : strf(" {}:{}", Path(hint["file"]).filename().string(), hint["line"].dump())));
    return parts.empty() ? "no hint" : join(parts, ", ");
  }

  Json compare(std::vector<Proposal>& candidates) {
    std::vector<VariantSpec> specs;
    for (const Proposal& candidate : candidates) {
      specs.push_back({.source = VariantSpec::kSpirv,
                       .file = scratch_.path() / strf("{}.spv", files_++),
                       .as_it_is = true});
      write_file(specs.back().file, bytes_of(apply_hints(analysis_, candidate.hints)));
    }
    Json json = hold_contest(folder_, maker_, specs, request_.contest).json;
    for (size_t i = 0; i < candidates.size(); ++i) {
      Json& entry = json["variants"][i];
      entry["hints"] = hints_json(candidates[i].hints);
      entry["label"] = label_of(entry["hints"]);
      candidates[i].entry = entry;
    }
    return json;
  }

  Json keep(const Proposal& winner) const {
    Path file = request_.output;
    if (file.empty())
      file = pack_of(folder_.path()).empty()
                 ? folder_.path() / "pgo.spv"
                 : Path(folder_.path().filename().string() + ".pgo.spv");
    Json json = {{"spirv", file.string()}, {"hints", winner.entry["hints"]}};
    try {
      replace_file(file, bytes_of(apply_hints(analysis_, winner.hints)));
    } catch (const Error& error) {
      set_unmeasured(json, "spirv", strf("{}; name another file with -o", error.what()));
    }
    return json;
  }

  const CaptureFolder& folder_;
  const PgoRequest& request_;
  VariantMaker maker_;
  ProbeRequest probing_;
  Shader subject_;
  Analysis analysis_;
  ScratchFolder scratch_;
  size_t files_ = 0;
};

}  // namespace

Result pgo(const PgoRequest& request) {
  if (!request.output.empty() && !is_capture(capture_path(request.path)))
    throw Error::bad_input(
        "-o takes one capture, and {} is none; in a set each gets its own pgo.spv",
        request.path.string());
  return for_each_capture(request.path, [&](const CaptureFolder& folder) {
    Result result = Optimizer(folder, request).optimize();
    if (!result.json["winner"].is_null() && result.json["winner"]["spirv"].is_null())
      result.status = kCouldNot;
    return result;
  });
}

}  // namespace vkr
