// Whether a shader's output is the application's, and where it is not.
#pragma once

#include "replay/model/differences.h"
#include "replay/model/result.h"

namespace vkr {

// From best to worst.
enum class OutputVerdict { kBitExact, kWithinTolerance, kNotChecked, kNondeterministic, kDiffers };

inline EnumNames names_of(OutputVerdict) {
  return {"bit-exact", "within-tolerance", "not-checked", "nondeterministic", "differs"};
}

// One differing element. The values are text, since JSON has no NaN and loses large integers.
struct DifferingElement {
  uint64_t index = 0;
  std::string expected;
  std::string actual;

  void fields(Fields& f);
};

// How the output in one binding differs.
struct Mismatch {
  static Mismatch of(const View& view, const std::string& name, Scalar type,
                     const measure::Difference& difference);

  std::optional<uint32_t> set;  // None for memory that is reached through device addresses.
  uint32_t binding = 0;
  uint32_t element = 0;
  std::string name;
  Scalar type = Scalar::kUnknown;
  DifferingElement first;
  DifferingElement worst;
  measure::Difference difference;
  std::optional<uint32_t> step;  // In a sequence, the one whose binding it is.

  void fields(Fields& f);
};

struct OutputCheck {
  // A bindless array could otherwise give a million mismatches.
  static constexpr size_t kMaxMismatches = 64;

  static OutputCheck not_checked(const std::string& reason) {
    return {OutputVerdict::kNotChecked, reason};
  }

  OutputVerdict verdict = OutputVerdict::kNotChecked;
  std::string reason;
  std::vector<Mismatch> mismatches;
  uint64_t runs = 0;
  // True if the --unordered options that `reason` suggests would make the output pass. It is not
  // stored.
  bool only_order_differs = false;
  // Of a sequence that failed: the first step whose output differs on the application's own inputs.
  std::optional<uint32_t> first_differing_step;

  bool passed() const { return verdict <= OutputVerdict::kWithinTolerance; }
  // The exit status, given that the check was asked for.
  ExitStatus exit_status() const;
  void fields(Fields& f);
};

// The result of replaying one capture only to check its output.
struct CheckedCapture : Result {
  CaptureIdentity capture;
  std::optional<DeviceName> device;
  OutputCheck check;
  std::optional<Failure> error;
  std::optional<double> wall_s;  // None if the capture was not replayed.

  void fields(Fields& f);
};

}  // namespace vkr
