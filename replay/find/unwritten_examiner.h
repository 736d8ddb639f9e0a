// The search for a result that depends on memory which nothing wrote. Mapped memory shows that by
// the layer's pattern. For other memory and for images, the trace shows it.
#pragma once

#include "replay/find/allocation_bytes.h"
#include "replay/find/examiner.h"
#include "replay/find/footprints.h"

namespace vkr {

// The bytes of one device that no command can have written. It works on values.
class UnwrittenMemory {
 public:
  void add(const Place& place);
  void apply(const QueueCommand& command);
  void apply(const DispatchOutline& dispatch);

  const AllocationBytes& bytes() const { return bytes_; }

 private:
  void remove(const Place& place);

  AllocationBytes bytes_;
};

class UnwrittenExaminer : public Examiner {
 public:
  UnwrittenExaminer(const FindOptions& options, Footprints& footprints)
      : Examiner(options, FaultKind::kUnwritten), footprints_(footprints) {}

  void take_event(const TraceEvent& event) override;
  void take_command(const QueueCommand& command) override { devices_[device_].apply(command); }
  void take_dispatch(const Watched& dispatch) override;

 private:
  Coverage bytes_with_pattern(const CaptureFolder& folder, const Coverage& readable);
  Coverage suspected_bytes(const WatchedDispatch& dispatch);
  void judge(const WatchedDispatch& dispatch);

  Footprints& footprints_;
  std::map<uint64_t, UnwrittenMemory> devices_;
  uint64_t device_ = 0;
  std::map<std::string, RangeSet> pattern_in_blob_;
  std::set<std::string> reported_shaders_;
};

}  // namespace vkr
