#include "replay/report/phrases.h"

#include <algorithm>

namespace vkr::report {
namespace {

std::string element_text(const DifferingElement& element) {
  return strf("[{}] is {} instead of {}", element.index, element.actual, element.expected);
}

std::string mismatch_lines(const Mismatch& mismatch) {
  const measure::Difference& difference = mismatch.difference;
  const bool typed = mismatch.type != Scalar::kUnknown;
  std::string text =
      strf("\n{}{}: {} of {} {} differ",
           binding_text(mismatch.step ? set_in_step(*mismatch.step, *mismatch.set)
                                      : mismatch.set.value_or(kAddressedSet),
                        mismatch.binding, mismatch.element),
           mismatch.name.empty() ? "" : " (" + mismatch.name + ")", difference.differing,
           difference.compared, typed ? scalar_name(mismatch.type) + " elements" : "bytes");
  for (const auto& [count, what] : {std::pair(difference.beyond_tolerance, "beyond the tolerance"),
                                    std::pair(difference.new_nans, "new NaN"),
                                    std::pair(difference.new_infinities, "new infinite")})
    if (count != 0) text += strf(", {} {}", count, what);
  text += "\n  first: " + element_text(mismatch.first);
  if (!typed) return text;
  return text + strf(
                    "\n  worst: {}\n  largest finite errors: absolute {:.3g}, relative {:.3g}, {} "
                    "ULP; NMSE {:.3g}",
                    element_text(mismatch.worst), difference.max_absolute, difference.max_relative,
                    difference.max_ulps, difference.nmse);
}

}  // namespace

std::string whole_text(std::optional<uint64_t> number) {
  return number ? std::to_string(*number) : "-";
}

std::string percent(std::optional<double> share) {
  return share ? strf("{:.1f}%", 100 * *share) : "-";
}

std::string ratio_text(std::optional<double> ratio) { return ratio ? strf("{:.3f}", *ratio) : "-"; }

std::string interval_text(const std::optional<measure::Interval>& interval) {
  return interval ? strf("{:.3f} to {:.3f}", interval->low, interval->high) : "-";
}

std::string fine_time_text(std::optional<double> time_ns) {
  if (!time_ns) return "-";
  return *time_ns < 10 ? strf("{:.3g} ns", *time_ns) : time_text(*time_ns);
}

std::string median_text(const std::optional<measure::Summary>& time) {
  return time ? time_text(time->median) : "-";
}

std::string title(const CaptureIdentity& capture) {
  if (!capture.is_known()) return capture.path;
  if (capture.steps) return strf("steps {} of a sequence, with {}", *capture.steps, capture.name);
  return strf("{}, {} groups, shader {}", capture.name, groups_text(capture.groups),
              capture.shader);
}

std::string device_line(const DeviceName& device) {
  return join(split(device.name + "\n" + device.driver_info, "\n"), ", ");
}

std::string devices_line(const std::vector<DeviceName>& devices) {
  std::vector<std::string> names;
  for (const DeviceName& device : devices) names.push_back(device_line(device));
  return join(names, " and ");
}

std::string check_lines(const OutputCheck& check) {
  std::string text = name_of(check.verdict);
  if (check.runs != 0) text += strf(" ({})", count_text(check.runs, "run"));
  if (!check.reason.empty()) text += ": " + check.reason;
  for (const Mismatch& mismatch : check.mismatches) text += mismatch_lines(mismatch);
  return text;
}

std::string place_text(const SourcePlace& place) {
  return place.line ? strf("{}:{}", place.file, *place.line) : "";
}

std::string finding_line(const ReportedFinding& finding) {
  std::string text = (finding.place.line ? place_text(finding.place) + ": " : "") + finding.message;
  if (finding.invocation)
    text += strf(" (invocation {}; {})", groups_text(*finding.invocation),
                 count_text(finding.count.value_or(0), "time"));
  if (const std::optional<OtherAccess>& other = finding.other; other && other->invocation)
    text += strf("; the other access is {}by invocation {}",
                 other->place.line ? strf("at {}, ", place_text(other->place)) : "",
                 groups_text(*other->invocation));
  return text;
}

bool breaks_a_rule(const ReportedFinding& finding) {
  return finding.input.empty() && finding.kind != FindingKind::kUntested;
}

std::string variant_finding_line(const ReportedFinding& finding) {
  return (breaks_a_rule(finding) ? "breaks a rule: " : "suspect: ") + finding_line(finding);
}

std::string statistic_label(Statistic which) {
  constexpr const char* kLabels[] = {"VGPRs",         "SGPRs",         "LDS bytes",
                                     "spilled VGPRs", "spilled SGPRs", "scratch bytes",
                                     "waves",         "instructions",  "code bytes"};
  return kLabels[static_cast<size_t>(which)];
}

std::string mix_line(const CompiledShader& compiled) {
  const auto& mix = compiled.instruction_mix;
  if (!mix) return mix.was_asked_for() ? "no ISA: " + mix.why_not : "";
  std::vector<std::string> parts;
  for (const auto& [kind, count] : *mix) parts.push_back(strf("{} {}", count, kind));
  return join(parts, ", ");
}

std::string in_application_line(const std::optional<InApplication>& known) {
  if (!known) return "";
  if (!known->median_ns)
    return "not timed, since capturing was under way; `capture --top` times it in a run of its own";
  return strf("{} median over {}{}", time_text(*known->median_ns),
              count_text(known->count, "dispatch"),
              known->share ? strf(", {} of its GPU time", percent(known->share)) : "");
}

std::string in_application_line(const TimingContext& timing) {
  return timing.in_application ? in_application_line(timing.in_application->known) : "";
}

std::string bound_line(const measure::Bounds& bounds) {
  constexpr const char* kCauses[] = {"the cost of launching it", "memory bandwidth",
                                     "a grid that is too small", "arithmetic or latency"};
  return strf("{}; at most {:.0f}% of its time can be saved",
              kCauses[static_cast<size_t>(bounds.bound)], 100 * bounds.most_gain);
}

std::string bounds_lines(const measure::Bounds& bounds) {
  const measure::DispatchWork& work = bounds.work;
  const std::string fill =
      bounds.fills_device
          ? strf("{} the device's {} compute units", *bounds.fills_device ? "fill" : "do not fill",
                 bounds.device.compute_units.value_or(0))
          : "; the device does not say how many compute units it has";
  return strf(
      "reads {}{} and writes {}: {:.1f} GB/s, of a measured peak of {:.1f}\n"
      "launching takes {}, or {}\n{:.0f} workgroups{}{}",
      work.is_upper_limit ? "at most " : "", size_text(work.read_bytes),
      size_text(work.written_bytes), bounds.gb_per_s, bounds.device.peak_gb_per_s,
      time_text(bounds.device.launch_ns), percent(bounds.launch_share), work.workgroups,
      bounds.fills_device ? " " : "", fill);
}

std::string conditions_line(const TimingConditions& conditions) {
  const CacheState caches = conditions.caches;
  return strf("{}{}, caches {}{}{}", name_of(conditions.mode),
              conditions.restored ? ", memory restored each time" : "",
              caches == CacheState::kAsInApplication ? "as in the application" : name_of(caches),
              caches == CacheState::kFlushed ? strf(" with {} MB", conditions.flush_mb) : "",
              conditions.queue == QueueKind::kCompute ? ", compute queue" : "");
}

std::string instrumented_heading(const InstrumentedResult& result) {
  Table table;
  if (!result.variant.empty()) table.add({"variant", result.variant});
  table.add({"device", device_line(result.device)});
  table.add({"output", check_lines(result.check)});
  if (const Measured<Overhead>& overhead = result.overhead)
    table.add({"time", strf("{} instrumented, {:.2f} times the plain {}",
                            time_text(overhead->instrumented_ns), overhead->ratio(),
                            time_text(overhead->plain_ns))});
  return title(result.capture) + "\n" + table.text("  ") + "\n";
}

std::string note_lines(const Notes& notes) {
  std::string text;
  for (const std::string& note : notes.all()) text += strf("note: {}\n", note);
  return text;
}

std::string indented(const std::string& text) {
  Table table;
  table.add({text});
  return table.text("  ");
}

std::string next_line(const char* command, const std::string& path,
                      std::vector<std::string> options) {
  std::erase(options, "");
  options.insert(options.begin(), shell_word(path));
  return strf("Next: vkreplay {} {}\n", command, join(options, " "));
}

std::string hint_lines(const std::vector<AppliedRewrite>& rewrites) {
  std::string text;
  for (const AppliedRewrite& one : rewrites) text += strf("in the source: {}\n", one.hint);
  return text;
}

}  // namespace vkr::report
