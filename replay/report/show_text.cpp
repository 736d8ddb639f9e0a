#include "replay/report/show_text.h"

#include <algorithm>

#include "replay/report/phrases.h"
#include "replay/report/table.h"

namespace vkr::report {
namespace {

std::string short_number(std::optional<double> value) {
  return value ? strf("{:.6g}", *value) : "-";
}

// One character for each bin. An empty bin is a space, so that a few outliers show.
std::string histogram_text(const std::vector<uint64_t>& bins) {
  const char* const kBars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string text;
  for (const uint64_t count : bins)
    text += count == 0 ? " " : kBars[count * (std::size(kBars) - 1) / std::ranges::max(bins)];
  return bins.empty() ? "" : "|" + text + "|";
}

void add_summary_rows(const ShownArray& array, const std::string& name, Table& table) {
  const auto add = [&](const char* when, const ValueSummary& summary) {
    if (summary.count == 0) return table.add({name, scalar_name(array.type), when, "not kept"});
    table.add({name, scalar_name(array.type), when, whole_text(summary.count),
               short_number(summary.min), short_number(summary.max), short_number(summary.mean),
               whole_text(summary.nans), whole_text(summary.infinities), whole_text(summary.zeros),
               histogram_text(summary.histogram)});
  };
  add("before", array.before);
  if (array.after) add("after", *array.after);
  if (array.variant) add("variant", *array.variant);
}

void add_value_rows(const ShownArray& array, const std::string& name, Table& table) {
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  for (const ShownValue& value : array.values)
    table.add({replace_all(name, "[]", "") + (value.at.empty() ? "" : "[" + value.at + "]"),
               or_dash(value.before), array.after ? or_dash(value.after) : "",
               array.variant ? or_dash(value.variant) : ""});
}

std::string shown_binding_text(const ShownBinding& binding, bool in_detail) {
  Table summaries(
      {"", "type", "", ">values", ">min", ">max", ">mean", ">NaN", ">inf", ">zero", "histogram"});
  Table values({"", ">before", binding.after ? ">after" : "", binding.variant ? ">variant" : ""});
  if (binding.members.empty() || !binding.values.empty()) add_summary_rows(binding, "", summaries);
  add_value_rows(binding, "", values);
  for (const ShownArray& member : binding.members) {
    add_summary_rows(member, member.name, summaries);
    add_value_rows(member, member.name, values);
  }
  std::string text =
      strf("\n{}, {}, {}\n{}", binding_title(binding), binding.written ? "written" : "read",
           size_text(binding.size_bytes), summaries.text("  "));
  if (binding.difference)
    text += indented(
        check_lines({binding.difference->difference.tolerated ? OutputVerdict::kWithinTolerance
                                                              : OutputVerdict::kDiffers,
                     "",
                     {*binding.difference}}));
  else if (binding.error_map)
    text += "  no value differs\n";
  if (in_detail && !values.empty()) text += "\n" + values.text("  ");
  for (const std::string& file : binding.files) text += strf("  wrote {}\n", file);
  return text;
}

template <bool kInDetail>
std::string one_show_text(const ShowResult& result) {
  std::string text =
      title(result.capture) + (result.variant.empty() ? "" : ", against " + result.variant) + "\n";
  for (const ShownBinding& binding : result.bindings)
    text += shown_binding_text(binding, kInDetail);
  return text + note_lines(result.notes);
}

}  // namespace

std::string binding_title(const ShownBinding& binding) {
  return binding_text(binding.set.value_or(kAddressedSet), binding.binding, binding.element) +
         (binding.name.empty() ? "" : " (" + binding.name + ")");
}

std::string show_text(const PerCapture<ShowResult>& result, bool in_detail) {
  return each_capture(result, in_detail ? one_show_text<true> : one_show_text<false>);
}

}  // namespace vkr::report
