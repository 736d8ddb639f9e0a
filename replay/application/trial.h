// Measures a folder of replacements in the application, which runs in turn with and without it.
#pragma once

#include <deque>

#include "replay/application/alternation.h"
#include "replay/model/profile.h"
#include "replay/timing/running_time.h"

namespace vkr {

struct TrialOptions {
  std::vector<std::string> application;
  std::string driver;
  bool light = false;
  // The two sides take turns within each run. This needs `light`.
  bool alternates = false;
  bool times_wall = true;
  // The runs for the wall time are as in daily use, and also give the running time.
  bool is_wall_plain = false;
  measure::Window window;
  double threshold = 0;  // A smaller difference, as a share, counts as the same.
  os::RepeatedStdin* input = nullptr;
  Path unattended_log;  // As in process::ApplicationRun.
  process::Lifetime lifetime;

  process::ApplicationRun run() const {
    return {.arguments = application,
            .driver = driver,
            .quiet_stdout = true,
            .input = input,
            .unattended_log = unattended_log,
            .lifetime = lifetime};
  }
};

class Trial {
 public:
  using LogObserver = std::function<void(const log::Log&)>;

  // `observe` is given the log of the original's warm-up, and of each timed run with the variant.
  Trial(TrialOptions options, Path replacements, LogObserver observe)
      : options_(std::move(options)),
        replacements_(std::move(replacements)),
        observe_(std::move(observe)) {}

  // Each runs one side without counting it, to fill the driver's shader cache and the file cache.
  void warm_up_original();
  void warm_up_variant();
  // Whether a replacement has run so far.
  bool replaces_any() const { return !affected_.empty(); }
  // With a load, each start of the server then serves several rounds. The original's rounds come
  // before and after the variant's, so that a drift in speed favours neither.
  void expect_rounds(uint32_t rounds) { loads_ = {(rounds + 1) / 2, rounds}; }
  // Runs each side once for its GPU time. The side that goes first alternates with the round's
  // number. With a load, this gives the wall time too.
  void run_round(uint64_t round);
  // The same for the wall time and the running time, since the layer's timer slows the application.
  void run_wall_round(uint64_t round);
  bool needs_wall_rounds() const;

  // The shapes in which a replacement ran, the costliest first.
  std::vector<std::pair<ShapeKey, TriedShape>> shapes() const;
  TriedTime gpu_time() const { return summarize(gpu_ns_); }
  bool was_faster_in_each_round() const;
  Measured<TriedWallTime> wall_time() const;
  // See timing/running_time.h. There is none if the application repeats little of its work.
  std::optional<TriedTime> running_time() const;
  // Whether the two sides ever differed in how often they dispatched a shape.
  bool was_uneven() const { return uneven_; }

 private:
  enum Side : size_t { kOriginal, kVariant };
  // For each side, a time from each round.
  using PairedTimes = std::array<std::vector<double>, 2>;

  struct ShapeTotals {
    uint64_t count = 0;
    double total_ns = 0;
    bool replaced = false;
    bool overlapped = false;

    double mean_ns() const { return total_ns / static_cast<double>(count); }
  };
  using RunTotals = std::map<ShapeKey, ShapeTotals>;

  struct AffectedShape {
    ShapeTotals totals;  // Of the warm-up run.
    bool overlaps = false;
    PairedTimes means_ns;
  };

  static std::array<Side, 2> order_in(uint64_t round);
  process::ApplicationRun application(Side side) const;
  static const char* describe(Side side);
  log::Log next_log(Side side, bool light);
  RunTotals run_timed(Side side, bool light);
  std::array<RunTotals, 2> run_alternating();
  measure::RepeatedWork run_for_wall_time(Side side);
  TriedTime summarize(const PairedTimes& times) const;

  TrialOptions options_;
  Path replacements_;
  LogObserver observe_;
  ScratchFolder no_replacements_;  // For the original side, so that the layer costs both the same.
  RunTotals undisturbed_;          // Of the original's warm-up.
  std::map<ShapeKey, AffectedShape> affected_;
  PairedTimes gpu_ns_;
  PairedTimes running_ns_;
  PairedTimes wall_s_;
  bool uneven_ = false;
  std::array<uint32_t, 2> loads_{1, 1};               // In one start of the server.
  std::array<std::deque<log::Log>, 2> unused_loads_;  // Each has the span of one load.
  // These are used only if the sides alternate.
  std::vector<log::Log> warm_up_logs_;
  std::optional<measure::DispatchClasses> classes_;
  std::optional<Alternation> alternation_;
};

}  // namespace vkr
