// Tells which of its bound bytes a dispatch really touches. A replay of one dispatch often answers
// that for all with the same access_key(), which then need no capture of their own.
#pragma once

#include "replay/application/captures/accesses.h"
#include "replay/find/watched_dispatch.h"
#include "replay/spirv/analysis/fixed_accesses.h"

namespace vkr {

class Footprints {
 public:
  // The layer's questions are answered in the file `limits`.
  Footprints(ReplayOptions replay, Path limits)
      : replay_(std::move(replay)), limits_(std::move(limits)) {}

  // Takes each dispatch, before anything is asked about it.
  void offer(const WatchedDispatch& dispatch);

  // Returns those of the bytes that the dispatch can touch through the binding, if another capture
  // shows that. The bytes are in the binding's allocation.
  std::optional<RangeSet> reach(const DispatchOutline& dispatch, const TracedBinding& binding,
                                bool writes, const RangeSet& bytes);
  // These two replay the dispatch's own capture, and throw if that fails.
  const Accesses& accesses_of(const CaptureFolder& folder);
  RangeSet touched(const CaptureFolder& folder, uint64_t allocation, bool writes,
                   const RangeSet& bytes);

 private:
  // The bytes count from the start of the binding. They are not set unless they are fixed.
  struct OfBinding {
    std::optional<RangeSet> read;
    std::optional<RangeSet> written;
  };
  struct Sample {
    HeldCapture capture;  // Null once `bindings` is known.
    std::map<std::pair<uint32_t, uint32_t>, FixedAccesses> fixed;
    std::map<DescriptorNumber, OfBinding> bindings;
    bool is_analysed = false;
  };

  void analyse(Sample& sample);
  void measure(Sample& sample);
  static void take_accesses(Sample& sample, const Capture& capture, const Accesses& accesses,
                            const Capture& original);
  static BindingLimits limits_of(uint64_t key, const Sample& sample);

  ReplayOptions replay_;
  Path limits_;
  DiskAllowance allowance_{2ULL << 30};
  std::map<uint64_t, Sample> samples_;                  // By access_key().
  std::map<std::string, Measured<Accesses>> measured_;  // By contents_key().
};

}  // namespace vkr
