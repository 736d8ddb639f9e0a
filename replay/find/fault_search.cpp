#include "replay/find/fault_search.h"

#include <algorithm>

#include "replay/find/dispatch_examiner.h"
#include "replay/find/hazard_examiner.h"
#include "replay/find/misuse_examiner.h"
#include "replay/find/nan_examiner.h"
#include "replay/find/shape_examiner.h"
#include "replay/find/unwritten_examiner.h"
#include "replay/process/progress.h"

namespace vkr {
namespace {

using Kinds = std::set<FaultKind>;

// Keeps the first capture of each shader and grid, since a run under the validation layer has none.
class FirstCaptures : public Examiner {
 public:
  FirstCaptures(const FindOptions& options, bool wants_one)
      : Examiner(options, FaultKind::kMisuse), wants_one_(wants_one) {}

  void take_dispatch(const Watched& dispatch) override {
    if (dispatch->can_be_replayed() &&
        seen_.emplace(dispatch->name.shader, dispatch->name.groups).second &&
        (wants_one_ || allowance_.take(*dispatch->capture)))
      add_fault(*dispatch, "");
  }
  bool is_done(bool /*is_late*/) const override { return wants_one_ && !result.faults.empty(); }

 private:
  bool wants_one_;
  DiskAllowance allowance_{256 << 20};
  std::set<std::pair<std::string, Groups>> seen_;
};

class FaultSearch {
 public:
  FaultSearch(const FaultSearchOptions& options, process::ApplicationRun run, Path scratch)
      : options_(options),
        application_(std::move(run)),
        scratch_(std::move(scratch)),
        footprints_(options.replay, scratch_ / "limits"),
        first_captures_(options, false) {}

  FaultSearchResult run() {
    using enum FaultKind;
    const WatchedRun first =
        seek(options_.kind ? Kinds{*options_.kind}
                           : Kinds{kNan, kUnstable, kHazard, kHang, kFault, kUnwritten});
    // The layer's copies and barriers would change what the validation layer sees.
    if (!options_.kind && first.ran.layer.loaded) {
      if (first.has_device_stopped || first.ran.interrupted) {
        by_kind_[kMisuse].not_sought = {
            strf("misuse, because {}; `vkreplay find misuse` runs the application again for it",
                 first.ran.interrupted ? "the run was interrupted" : "the device stopped")};
      } else {
        process::print_message("running again under Khronos' validation layer");
        seek({kMisuse});
      }
    }
    Examination all = merged();
    rank_faults(all.faults);
    if (!all.faults.empty() && !all.faults[0].write_capture) capture(all);
    return {std::move(all), first};
  }

 private:
  Path trace() const { return scratch_ / "trace"; }

  Watch watch_for(const Kinds& kinds) const {
    using enum FaultKind;
    Watch watch{.seeks_nans = kinds.contains(kNan),
                .seeks_infinities = options_.with_infinities,
                .seeks_hangs = kinds.contains(kHang),
                .seeks_host_writes = kinds.contains(kHazard),
                .marks_unwritten = kinds.contains(kUnwritten),
                .validates = kinds.contains(kMisuse),
                .skip_s = options_.skip_s,
                .skip_first = options_.skip_first,
                .limit_s = options_.time_limit_s,
                .hang_s = options_.replay.isolation.timeout_s,
                .limits = scratch_ / "limits"};
    if (kinds.contains(kHazard) || kinds.contains(kFault))
      watch.captures = Watch::Captures::kSamples;
    else if (options_.reference == kOriginalReference)
      watch.captures = Watch::Captures::kReplaced;
    else if (kinds.contains(kUnstable) || kinds.contains(kDiffers) || kinds.contains(kUnwritten))
      watch.captures = Watch::Captures::kAll;
    if (watch.captures == Watch::Captures::kSamples || watch.marks_unwritten || watch.validates)
      watch.trace = trace();
    return watch;
  }

  std::unique_ptr<Examiner> make_examiner(FaultKind kind, const Watch& watch) {
    using enum FaultKind;
    if (kind == kNan)
      return std::make_unique<NanExaminer>(options_, footprints_, watch.whole_suspects);
    if (kind == kHazard) return std::make_unique<HazardExaminer>(options_, footprints_);
    if (kind == kUnwritten) return std::make_unique<UnwrittenExaminer>(options_, footprints_);
    if (kind == kMisuse) return std::make_unique<MisuseExaminer>(options_);
    if (kind == kFault || (kind == kUnstable && !options_.kind))
      return std::make_unique<ShapeExaminer>(options_, kind);
    return std::make_unique<DispatchExaminer>(options_, kind);
  }

  WatchedRun run_once(const Watch& watch, const Selector& selector,
                      std::vector<Examiner*> examiners) {
    if (!options_.kind) examiners.push_back(&first_captures_);
    WatchedRun run = run_watched(application_, watch, selector, scratch_ / strf("{}", runs_++),
                                 footprints_, examiners);
    was_interrupted_ |= run.ran.interrupted;
    return run;
  }

  // Returns the last run that was for all the kinds.
  WatchedRun seek(const Kinds& all_kinds) {
    constexpr size_t kMaxRuns = 4;
    WatchedRun whole;
    Watch asked;
    Kinds kinds = all_kinds;
    for (size_t runs = 1; !kinds.empty(); ++runs) {
      Watch watch = watch_for(kinds);
      watch.captured_shaders = asked.captured_shaders;
      watch.whole_suspects = asked.whole_suspects;
      if (asked.traces()) watch.trace = asked.trace;
      std::vector<std::unique_ptr<Examiner>> owned;
      std::vector<Examiner*> examiners;
      for (const FaultKind kind : kinds)
        examiners.push_back(owned.emplace_back(make_examiner(kind, watch)).get());
      const WatchedRun run = run_once(watch, options_.selector, examiners);
      if (kinds == all_kinds) whole = run;

      Kinds again;
      if (runs < kMaxRuns && !was_interrupted_ && !run.has_device_stopped)
        for (const Examiner* examiner : examiners)
          if (examiner->asks_for_run(asked, trace())) again.insert(examiner->kind());
      // A suspect ends the run at once, so the other kinds have not seen the rest of it.
      const bool repeats_all = run.is_cut_short && again.contains(FaultKind::kNan);
      for (Examiner* examiner : examiners)
        if (!repeats_all || examiner->kind() == FaultKind::kNan) keep(*examiner, run.ran.layer);
      if (!repeats_all) kinds = again;
      if (!kinds.empty())
        process::print_message(
            repeats_all ? "running again, to see all the inputs of a dispatch that stores a NaN"
                        : "running again, to capture dispatches that may lack a barrier");
    }
    return whole;
  }

  void keep(Examiner& examiner, const process::LayerStatus& layer) {
    examiner.finish();
    Examination& result = examiner.result;
    if (examiner.kind() == FaultKind::kNan || examiner.kind() == FaultKind::kHang)
      result.examined += layer.examined;
    for (const auto& [key, one] : layer.unexamined)
      if (result.faults.empty() || result.ranking)
        result.skip({one.shape.name.empty() ? one.shape.shader : one.shape.name, one.shape.shader,
                     one.shape.groups},
                    one.reason, one.shape.count);
    // A further run need not be like the one before it.
    if (Examination& known = by_kind_[examiner.kind()];
        known.faults.empty() || !result.faults.empty())
      known = std::move(result);
  }

  Examination merged() {
    Examination all;
    all.examined = by_kind_[options_.kind.value_or(FaultKind::kHazard)].examined;
    std::set<std::tuple<std::string, std::string, Groups, std::string>> listed;
    for (auto& [kind, one] : by_kind_) {
      std::ranges::move(one.faults, std::back_inserter(all.faults));
      std::ranges::move(one.not_sought, std::back_inserter(all.not_sought));
      for (const SkippedDispatches& row : one.skipped)
        if (listed.emplace(row.name, row.shader, row.groups, row.reason).second)
          all.skipped.push_back(row);
      if (one.ranking) all.ranking = one.ranking;
      all.notes.add(one.notes);
    }
    return all;
  }

  void capture(Examination& all) {
    Fault& fault = all.faults[0];
    for (const auto& [kept, write_capture] : first_captures_.result.faults)
      if (std::tie(kept.shader, kept.groups, kept.occurrence) ==
          std::tie(fault.found.shader, fault.found.groups, fault.found.occurrence))
        fault.write_capture = write_capture;
    if (fault.write_capture || was_interrupted_) return;
    process::print_message(strf("running again, to capture {}", fault.found.name));
    FirstCaptures taker(options_, true);
    Watch watch = watch_for({});
    watch.captures = Watch::Captures::kAll;
    watch.skip_first = fault.found.occurrence;
    const WatchedRun run =
        run_once(watch, {.shader = fault.found.shader, .groups = fault.found.groups}, {&taker});
    if (!taker.result.faults.empty())
      fault.write_capture = taker.result.faults[0].write_capture;
    else
      all.notes.add(strf("{} could not be captured: {}", fault.found.name,
                         run.ran.layer.unexamined.empty()
                             ? "it did not run to its end in another run"
                             : run.ran.layer.unexamined.begin()->second.reason));
  }

  const FaultSearchOptions& options_;
  process::ApplicationRun application_;
  Path scratch_;
  Footprints footprints_;
  FirstCaptures first_captures_;
  std::map<FaultKind, Examination> by_kind_;
  size_t runs_ = 0;
  bool was_interrupted_ = false;
};

bool is_symptom(FaultKind kind) {
  return kind == FaultKind::kNan || kind == FaultKind::kUnstable || kind == FaultKind::kHang;
}

}  // namespace

FaultSearchResult search_for_faults(FaultSearchOptions options, const process::ApplicationRun& run,
                                    const Path& scratch) {
  options.replay.pipeline_caches = scratch / "pipelines";
  make_folders(options.replay.pipeline_caches);
  return FaultSearch(options, run, scratch).run();
}

void rank_faults(std::vector<Fault>& faults) {
  using enum FaultKind;
  constexpr std::array kOrder{kHang, kMisuse, kUnwritten, kHazard, kFault, kNan, kUnstable};
  // `sanitize` has the line of a NaN that the other search has found too.
  if (const auto nan =
          std::ranges::find(faults, kNan, [](const Fault& one) { return one.found.kind; });
      nan != faults.end()) {
    const auto same = std::ranges::find_if(faults, [&](const Fault& one) {
      return one.found.rule == name_of(FindingKind::kNan) && one.found.shader == nan->found.shader;
    });
    if (same != faults.end()) {
      nan->found.reason += ": " + same->found.reason;
      nan->found.place = same->found.place;
      faults.erase(same);
    }
  }
  // What is wrong with a shader whose output is seen to be wrong is the likeliest cause.
  std::map<std::string, int> symptoms;
  for (const Fault& fault : faults)
    if (is_symptom(fault.found.kind))
      symptoms[fault.found.shader] =
          std::max(symptoms[fault.found.shader], fault.found.kind == kUnstable ? 1 : 2);
  std::ranges::stable_sort(faults, {}, [&](const Fault& fault) {
    // The order of atomic operations makes many right shaders unstable.
    const int weight = fault.found.kind == kUnstable ? 0 : symptoms[fault.found.shader];
    return std::pair(-weight, std::ranges::find(kOrder, fault.found.kind));
  });
}

}  // namespace vkr
