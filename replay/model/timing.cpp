#include "replay/model/timing.h"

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

void fields_of(Fields& f, measure::Bounds& bounds) {
  f.object();
  f.key("bound", bounds.bound);
  f.key("most_gain", bounds.most_gain);
  f.key("read_bytes", bounds.work.read_bytes);
  f.key("written_bytes", bounds.work.written_bytes);
  f.key("read_bytes_is_upper_limit", bounds.work.is_upper_limit);
  f.key("gb_per_s", bounds.gb_per_s);
  f.key("peak_gb_per_s", bounds.device.peak_gb_per_s);
  f.key("launch_ns", bounds.device.launch_ns);
  f.key("launch_share", bounds.launch_share);
  f.key("workgroups", bounds.work.workgroups);
  f.key("compute_units", bounds.device.compute_units);
  f.key("fills_device", bounds.fills_device);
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
