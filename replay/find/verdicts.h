// Judges one captured dispatch for one kind of fault.
#pragma once

#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/model/find.h"
#include "replay/worker/options.h"

namespace vkr {

struct DispatchVerdict {
  enum Kind { kClean, kFaulty, kSkipped, kPassesFaultOn };

  Kind kind = kClean;
  std::string reason;
  std::string binding;  // As FoundDispatch::binding.
  double nmse = 0;      // Against the reference.
  // For a NaN, the region and the offset of the first that is stored, or of the one that is passed
  // on. The region is UINT64_MAX for an inline uniform block.
  std::array<uint64_t, 2> place{};
};

// A request to a worker. It throws if the dispatch cannot be replayed.
struct JudgeDispatch {
  // kNan: whether the captured output has a NaN that the dispatch stored although it read none.
  // kUnstable: whether replays give another output than each other, or than the application.
  // Otherwise: whether the captured output differs from that of a replay. If `check` has no
  // tolerance, it gets that of rounding_nmse().
  FaultKind kind = FaultKind::kDiffers;
  CaptureFolder folder;
  ReplayOptions replay;
  CheckOptions check;
  bool with_infinities = false;

  DispatchVerdict run() const;
};

// Asks a worker. A dispatch that cannot be replayed is skipped.
DispatchVerdict judge_dispatch(const JudgeDispatch& request);

constexpr const char* kLostDeviceReason =
    "the device was lost in it; `vkreplay find hang` captures it";

// Returns the manifest of the driver that --reference names, which by default is lavapipe.
std::string reference_driver(const std::string& given);

// The value of --reference for the shader that a replacement stands in for.
constexpr const char* kOriginalReference = "original";

}  // namespace vkr
