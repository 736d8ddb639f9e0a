// Checks a variant on the dispatches that it reaches in the application, where the user's captures
// do not cover them. It captures them from runs with the application's own shaders.
#pragma once

#include "replay/application/capture_run.h"
#include "replay/application/replacements.h"
#include "replay/compare/compare_variants.h"
#include "replay/model/profile.h"

namespace vkr {

class ShapeChecker {
 public:
  // The most values of its push constants with which one shape is captured.
  static constexpr size_t kMaxPushKinds = 16;

  // `run` says how to start the application.
  ShapeChecker(const Replacements& replacements, ComparisonOptions options, CaptureRunOptions run);

  // Records that the variant has passed on this capture.
  void add_passed(const Capture& capture);
  // Records the dispatches of a run to which the variant applies.
  void add_reached(const log::Log& log);
  // Captures and checks those that are new since the last call. It stops at the first dispatch on
  // which the variant is wrong or fails. It does nothing if the options turn the check off.
  void check_reached();

  // Not kFine if the variant is wrong or has failed. The last of checks() then says where.
  ExitStatus rejection() const { return rejection_; }
  const std::vector<FurtherCheck>& checks() const { return checks_; }
  ShapeCoverage coverage(const ShapeKey& key) const;
  // A sentence for each shape that could not be captured or checked.
  std::vector<std::string> problems() const;

 private:
  // Push constants are compared by Replacements::significant_bytes().
  struct Shape {
    std::map<Bytes, uint64_t> reached;  // The first occurrence of each value.
    std::vector<Bytes> pending;         // Values that check_reached() has not considered yet.
    std::set<Bytes> passed;
    size_t picked = 0;  // Values that were chosen for capturing.
    // Of an indirect shape, until they are picked. Each may have another grid.
    std::vector<uint64_t> indirect_occurrences;
    std::string problem;
  };

  static std::set<uint64_t> pick_occurrences(Shape& shape);
  void check_capture(const CaptureFolder& folder);

  const Replacements& replacements_;
  ComparisonOptions options_;
  CaptureRunOptions run_;
  std::map<ShapeKey, Shape> shapes_;
  std::vector<FurtherCheck> checks_;
  ExitStatus rejection_ = kFine;
};

}  // namespace vkr
