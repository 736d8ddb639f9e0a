#include "replay/results/timing.h"

namespace vkr {

void fields_of(Fields& f, measure::Interval& interval) {
  std::array ends{interval.low, interval.high};
  f.value(ends);
  interval = {ends[0], ends[1]};
}

void fields_of(Fields& f, measure::Summary& summary) {
  f.object();
  f.key("median", summary.median);
  f.key("interval", summary.interval);
  f.derived_key("spread", summary.spread());
  f.key("quartiles", summary.quartiles);
  f.key("min", summary.min);
  f.key("max", summary.max);
  f.key("samples", summary.samples);
  f.key_or_default("percentiles", summary.percentiles);
}

TimeRatio TimeRatio::of(const measure::PairedTiming& timing) {
  return {timing.verdict(), timing.rounds() > 0 ? std::optional(timing.ratio()) : std::nullopt,
          timing.interval()};
}

void TimeRatio::fields(Fields& f) {
  f.key("verdict", verdict);
  f.key("time_ratio", ratio);
  f.key("interval", interval);
}

void TimingConditions::fields(Fields& f) {
  f.key("mode", mode);
  f.key("restored", restored);
  f.key("caches", caches);
  f.key("flush_mb", flush_mb);
  f.key_or_default("queue", queue);
  f.key_or_default("memory", memory);
}

void fields_of(Fields& f, ApplicationTime& time) {
  fields_of(f, time.known);
  f.key_or_default("agrees", time.agrees);
  std::string reason = "none of its dispatches was timed in the application";
  if (!time.known.median_ns) f.why_not("median_ns", reason);
}

void TimingContext::fields(Fields& f) {
  f.key_if_set("conditions", conditions);
  f.key_if_asked_for("in_application", in_application);
}

}  // namespace vkr
