// Pieces of text that the printers of several commands share.
#pragma once

#include "replay/model/comparison.h"
#include "replay/model/distinction.h"
#include "replay/model/instrumented.h"
#include "replay/report/table.h"

namespace vkr::report {

// Tables show a missing value as "-". These functions do the same.
std::string whole_text(std::optional<uint64_t> number);
// "12.3%".
std::string percent(std::optional<double> share);
// "0.985".
std::string ratio_text(std::optional<double> ratio);
// "0.980 to 0.990".
std::string interval_text(const std::optional<measure::Interval>& interval);
// Like time_text(), but with decimals for times below 10 ns.
std::string fine_time_text(std::optional<double> time_ns);
std::string median_text(const std::optional<measure::Summary>& time);

// "matvec, 64,1,1 groups, shader 0123456789abcdef".
std::string title(const CaptureIdentity& capture);
std::string device_line(const DeviceName& device);
std::string devices_line(const std::vector<DeviceName>& devices);
// The verdict, and under it the reason and each mismatch.
std::string check_lines(const OutputCheck& check);
// "file:line", or an empty string.
std::string place_text(const SourcePlace& place);
std::string finding_line(const ReportedFinding& finding);
// Whether the finding is about a rule of Vulkan, and not about the output on another input.
bool breaks_a_rule(const ReportedFinding& finding);
// The line with "breaks a rule" or "suspect" before it.
std::string variant_finding_line(const ReportedFinding& finding);

// "spilled VGPRs".
std::string statistic_label(Statistic which);
// "12 matrix, 40 memory, ...", or why there is no ISA. Empty if the ISA was not asked for.
std::string mix_line(const CompiledShader& compiled);

// "13.2 µs median over 512 dispatches, 9.1% of its GPU time". Empty if nothing is known.
std::string in_application_line(const std::optional<InApplication>& known);
std::string in_application_line(const TimingContext& timing);
// "memory; at most 12% of its time can be saved".
std::string bound_line(const measure::Bounds& bounds);
// The figures behind that, on three lines.
std::string bounds_lines(const measure::Bounds& bounds);
std::string conditions_line(const TimingConditions& conditions);

// The title, the device and the output check of an instrumented run.
std::string instrumented_heading(const InstrumentedResult& result);

std::string note_lines(const Notes& notes);
// Each line of the text, indented by two spaces.
std::string indented(const std::string& text);
// "Next: vkreplay COMMAND PATH OPTIONS". Empty options are left out.
std::string next_line(const char* command, const std::string& path,
                      std::vector<std::string> options = {});

// The text of a single capture's result, or that of each capture of a set.
template <typename T>
std::string each_capture(const PerCapture<T>& all, std::string (*text_of)(const T&)) {
  std::vector<CaptureIdentity> captures;
  for (const T* result : all.results()) captures.push_back(result->capture);
  std::vector<std::string> parts;
  for (const auto& entry : all.entries) {
    if (entry.error) {
      parts.push_back(strf("{}: {}\n", entry.path, entry.error->message));
      continue;
    }
    std::string& text = parts.emplace_back(text_of(*entry.result));
    if (const std::string heading = title(entry.result->capture); text.starts_with(heading))
      text.insert(heading.size(), distinction(entry.result->capture, captures));
  }
  return join(parts, "\n") + note_lines(all.notes);
}

// For each rewrite, a line that says how to get the same in the source.
std::string hint_lines(const std::vector<AppliedRewrite>& rewrites);

}  // namespace vkr::report
