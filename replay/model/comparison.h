// Variants, checked and timed against the captured shader: the results of `compare`, `tune` and
// `pgo`, which the history also stores.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/model/judgement.h"
#include "replay/model/timing.h"
#include "replay/spirv/hint_kind.h"

namespace vkr {

// What was measured of one shader.
struct MeasuredShader {
  OutputCheck check;
  std::optional<measure::Summary> time;
  CompiledShader compiled;
  std::vector<ReportedFinding> findings;

  void fields(Fields& f);
};

// Why a variant's speed is `unsure`.
enum class UnsureCause { kNotRun, kWrongOutput, kBelowClockTick, kSamplingEnded, kOutputUnproved };

// These sentences are the values of "reason" in stored histories, so they must stay as they are.
inline EnumNames names_of(UnsureCause) {
  return {"it could not be run", "its output is wrong",
          "the dispatch is shorter than a tick of the device's clock",
          "sampling ended before the verdict was clear",
          "its output could not be shown to be right"};
}

struct ReportedHint {
  HintKind kind = HintKind::kWeights;
  std::string attribute;  // As GLSL spells the hint. Empty if only SPIR-V can express it.
  SourcePlace place;
  uint32_t block = 0;
  std::string reason;

  void fields(Fields& f);
};

// A variant's effect on the time of the steps around it too, with the application's barriers.
struct TimeInSequence {
  std::string steps;
  double captured_ns = 0;  // Of all those steps.
  TimeRatio speed;
  // Their time divided by the time that the replaced steps take alone.
  double scale = 1;
  std::vector<uint32_t> like_steps;  // The further steps that ran the variant.

  void fields(Fields& f);
};

struct VariantResult : MeasuredShader {
  std::string label;   // The variant as command-line options.
  std::string shader;  // The hash of its SPIR-V. Empty if it did not compile.
  Notes notes;
  Judgement judgement;
  TimeRatio speed;
  std::optional<TimeInSequence> in_sequence;
  std::optional<UnsureCause> unsure_cause;
  std::optional<uint64_t> rounds;
  std::optional<Failure> error;
  Measured<bool> within_limit;                     // Of --max-slowdown.
  std::optional<Named<std::string>> parameters;    // Of a candidate of `tune`.
  std::optional<std::vector<ReportedHint>> hints;  // Of a candidate of `pgo`.
  std::vector<AppliedRewrite> rewrites;

  // Records that the variant did not compile, or crashed or hung the driver.
  void fail(const Failure& failure);
  VariantStatus status() const { return judgement.status; }
  bool is_right_and_timed() const { return speed.ratio && check.passed(); }
  void fields(Fields& f);
};

// Variants against the captured shader, on one capture.
struct Comparison : Result {
  CaptureIdentity capture;
  std::optional<DeviceName> device;        // None if no variant could be run.
  std::optional<MeasuredShader> baseline;  // The captured shader. None likewise.
  TimingContext timing;
  std::string tolerance;  // As command-line options.
  std::vector<VariantResult> variants;
  std::optional<uint64_t> history_number;
  std::optional<std::string> stopped;  // How the GPU was lost, if that ended the work early.

  // Marks the result as incomplete, unless `gpu_loss` is empty.
  void stop_after(const std::string& gpu_loss) {
    if (gpu_loss.empty()) return;
    stopped = gpu_loss;
    raise(kCouldNot);
  }

  void fields(Fields& f);
};

// What a variant would do to the GPU time of the whole application.
struct Prediction {
  std::string label;
  Measured<double> time_ratio;
  std::optional<measure::Interval> interval;
  // Set if `time_ratio` allows for overlap: the ratio if each dispatch ran alone.
  std::optional<double> time_ratio_alone;
  // The shares of the application's GPU time that the shader takes: in the captured shapes, and in
  // its other shapes.
  std::optional<double> share;
  std::optional<double> uncaptured_share;

  void fields(Fields& f);
};

struct CompareResult : PerCapture<Comparison> {
  std::vector<Prediction> predictions;  // One for each variant.
  std::optional<std::string> isa_file;

  void fields(Fields& f);
};

// The inherited comparison is the last one: the best candidate, measured again by itself.
struct TuneResult : Comparison {
  bool exhaustive = false;
  uint64_t resumed = 0;  // Candidates whose results came from an interrupted search.
  std::string winner;    // Its label. Empty if no candidate is clearly faster and ok.
  std::vector<VariantResult> candidates;  // The best first.

  void fields(Fields& f);
};

struct PgoWinner {
  Measured<std::string> spirv;  // The file that was written.
  std::vector<ReportedHint> hints;

  void fields(Fields& f);
};

// The inherited comparison is the last one, as for `tune`.
struct PgoResult : Comparison {
  OutputCheck check;  // Of the run that counted the branches.
  std::optional<PgoWinner> winner;
  std::vector<VariantResult> candidates;
  std::vector<ReportedHint> withheld;
  uint64_t untried = 0;

  void fields(Fields& f);
};

}  // namespace vkr
