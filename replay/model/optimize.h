// The result of `optimize`. It is also the stored format of optimize.json in the output folder.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/model/profile.h"

namespace vkr {

constexpr const char* kSubgroupSizeSetting = "subgroup size";
constexpr const char* kWorkgroupSizeSetting = "workgroup size";

struct ChangedSetting {
  std::string name;
  std::optional<uint32_t> id;  // Of a specialization constant.
  std::string old_value;
  std::string new_value;

  void fields(Fields& f);
};

// The sizes of the dispatches to which a change applies, as their numbers of workgroups.
struct SizeRange {
  static uint64_t size_of(const Groups& groups) {
    return uint64_t{groups[0]} * groups[1] * groups[2];
  }

  uint64_t least = 1;
  std::optional<uint64_t> greatest;

  void fields(Fields& f);
};

// What a change does to one searched shape of its pipeline, in replay.
struct ShapeEffect {
  Groups groups{};
  std::string sizes;  // The named push constants, as in "M=4096 N=512".
  double share = 0;
  Measured<double> time_ratio;

  void fields(Fields& f);
};

// A variant for one class of dispatches, which was kept, suggested or rejected.
struct ShapeChange {
  CaptureIdentity capture;
  std::string variant;  // As command-line options for that capture.
  std::vector<ChangedSetting> settings;
  Judgement judgement;
  OutputCheck check;
  std::vector<ReportedFinding> findings;
  TimeRatio replay;
  // In the application, of the dispatches together with those that they overlap.
  TimeRatio speed;
  double share = 0;    // Of the GPU time, before the change.
  bool is_new = true;  // False if an earlier run of `optimize` made it.
  std::string reason;  // Why it was rejected.
  ReplaceRule rule;
  std::string id;
  std::string description;  // The title of the description that vouches for it.
  // Those of the rule's conditions, as the description writes them.
  std::vector<std::string> conditions;
  std::vector<AppliedRewrite> rewrites;
  // It is set if the rule is for other grids too, and not only for the one that was searched.
  std::optional<SizeRange> range;
  std::string sizes;  // Of the shape that was searched, as in ShapeEffect.
  // What the same change would do if it were made in the source, and so to the whole pipeline.
  std::vector<ShapeEffect> on_pipeline;
  // For code that the user has written: the folder with its source, or else "SPIR-V".
  std::string edit;

  void fields(Fields& f);
};

// It is the same for a suggestion and for the change that is made of it.
std::string id_of(const ShapeChange& change);

constexpr const char* kDescriptionsFormat = "vkreplay-descriptions";
constexpr uint64_t kDescriptionsVersion = 2;

// Its JSON is a whole file for --description.
struct DraftDescription {
  std::string title;
  std::string shader;
  std::string groups;
  Named<uint32_t> constants;
  Named<std::string> values;

  void fields(Fields& f);
};

// A variant that ran faster and passed every check, but that has no basis. It is never applied, so
// its `speed` is that in replay.
struct Suggestion : ShapeChange {
  std::optional<double> gain;  // The share of the GPU time that it would save.
  std::vector<std::string> checked;
  std::vector<std::string> not_checked;
  // A suggestion that was a change in version 1 has neither of these.
  std::optional<DraftDescription> draft;
  std::optional<ReplaceRule> rule_everywhere;

  void fields(Fields& f);
};

struct SearchedShape {
  CaptureIdentity capture;  // The path is empty if there is no capture.
  uint64_t count = 0;
  double share = 0;
  Measured<measure::Bounds> bounds;
  std::string description;  // Its title. Empty if the space was inferred.
  uint64_t candidates = 0;
  uint64_t resumed = 0;
  bool exhaustive = false;
  std::optional<double> best_ratio;  // In screening, which flatters it.
  Notes notes;
  std::vector<std::string> refusals;  // Why each rewrite that was not tried does not apply.
  std::string reason;                 // Why it gets no change. It is empty if it gets one.

  void fields(Fields& f);
};

enum class OptimizeOutcome { kFaster, kNothingHelps, kNothingToTry, kOutOfTime };

inline EnumNames names_of(OptimizeOutcome) {
  return {"faster", "nothing-helps", "nothing-to-try", "out-of-time"};
}

struct OptimizeResult : Result {
  static constexpr const char* kFormat = "vkreplay-optimized";
  // In a file of this version, the changes have bases. A release that knows none must refuse it.
  static constexpr uint64_t kStoredVersion = 2;

  uint64_t version = 1;  // That of the printed result, which has only gained keys.
  std::string output;
  std::vector<std::string> application;  // Only the name of its program.
  DeviceName device;
  std::string tolerance;  // As command-line options.
  // It is empty if the folder has changed since a search, or if the search has not ended.
  std::optional<OptimizeOutcome> outcome;
  // All that the folder holds, against the application without it.
  std::optional<TriedTime> gpu_time;
  std::optional<TriedTime> running_time;  // With the host's work, and without the start.
  Measured<TriedWallTime> wall_time;
  uint64_t rounds = 0;
  std::vector<ShapeChange> changes;
  std::vector<Suggestion> suggestions;
  std::vector<ShapeChange> rejected;
  std::vector<SearchedShape> shapes;

  void fields(Fields& f);
};

}  // namespace vkr
