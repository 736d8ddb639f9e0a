// Measured times, and the conditions under which they were taken.
#pragma once

#include "replay/model/result.h"
#include "replay/model/stored_parts.h"
#include "replay/timing/bounds.h"
#include "replay/timing/paired_timing.h"

namespace vkr {

void fields_of(Fields& f, measure::Interval& interval);
void fields_of(Fields& f, measure::Summary& summary);
void fields_of(Fields& f, measure::Bounds& bounds);

namespace measure {
inline EnumNames names_of(SpeedVerdict) { return {"unsure", "faster", "slower", "same"}; }
inline EnumNames names_of(Bound) { return {"launch", "memory", "grid", "compute"}; }
}  // namespace measure

// A variant's time divided by the original's.
struct TimeRatio {
  static TimeRatio of(const measure::PairedTiming& timing);

  measure::SpeedVerdict verdict = measure::SpeedVerdict::kUnsure;
  std::optional<double> ratio;  // None if the variant was not timed.
  std::optional<measure::Interval> interval;

  bool is_faster() const { return verdict == measure::SpeedVerdict::kFaster; }
  void fields(Fields& f);
};

// Sustained: dispatches run back to back. Stateless: memory is restored before each.
enum class TimingMode { kSustained, kStateless };
inline EnumNames names_of(TimingMode) { return {"sustained", "stateless"}; }

// What the GPU's caches held at the start of each timed dispatch.
enum class CacheState { kWarm, kAsInApplication, kCold, kFlushed };
inline EnumNames names_of(CacheState) { return {"warm", "app", "cold", "flushed"}; }

enum class QueueKind { kGraphics, kCompute };
inline EnumNames names_of(QueueKind) { return {"graphics", "compute"}; }

struct TimingConditions {
  TimingMode mode = TimingMode::kSustained;
  bool restored = false;  // Memory was restored before each dispatch.
  CacheState caches = CacheState::kWarm;
  uint64_t flush_mb = 0;
  QueueKind queue = QueueKind::kGraphics;
  std::vector<std::vector<std::string>> memory;  // The memory properties of each region.

  void fields(Fields& f);
};

// The dispatch's time in the application, and whether the replay's time agrees with it.
struct ApplicationTime {
  InApplication known;
  std::optional<bool> agrees;  // None if the two times cannot be compared.
};

void fields_of(Fields& f, ApplicationTime& time);

// What a reader needs to judge a replay's time. It is empty if nothing was timed.
struct TimingContext {
  std::optional<TimingConditions> conditions;
  Measured<ApplicationTime> in_application;

  void fields(Fields& f);
};

}  // namespace vkr
