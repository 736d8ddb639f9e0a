// Judges one captured dispatch for one kind of fault. Each function runs in a child process, and
// throws if the dispatch cannot be replayed.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/engine/options.h"
#include "replay/results/fields.h"

namespace vkr {

struct DispatchVerdict {
  enum Kind { kClean, kFaulty, kSkipped, kPassesFaultOn };

  Kind kind = kClean;
  std::string reason;
  std::string binding;  // As FoundDispatch::binding.
  double nmse = 0;      // Against the reference.
  // For a NaN, the region and the offset of the first.
  std::array<uint64_t, 2> place{};

  void fields(Fields& f);
};

inline EnumNames names_of(DispatchVerdict::Kind) {
  return {"clean", "faulty", "skipped", "passes-on"};
}

// Whether the captured output has a NaN that the dispatch stored although it read none.
DispatchVerdict judge_nan(const CaptureFolder& folder, const ReplayOptions& replay,
                          bool with_infinities);

// Whether replays give another output than each other, or than the application.
DispatchVerdict judge_unstable(const CaptureFolder& folder, const ReplayOptions& replay,
                               const CheckOptions& check);

// Whether the captured output differs from that of a replay. If `check` has no tolerance, one is
// chosen that allows for rounding.
DispatchVerdict judge_differs(const CaptureFolder& folder, const ReplayOptions& reference,
                              CheckOptions check);

// That tolerance, as an NMSE.
double rounding_nmse(const Shader& shader, bool is_same_device);

// Returns the manifest of the driver that --reference names, which by default is lavapipe.
std::string reference_driver(const std::string& given);

// The value of --reference for the shader that a replacement stands in for.
constexpr const char* kOriginalReference = "original";

}  // namespace vkr
