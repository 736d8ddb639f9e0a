#include "replay/report/stats_text.h"

#include <algorithm>

#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

// One table for all shaders and targets, with long remarks as footnotes.
class StatisticsTable {
 public:
  explicit StatisticsTable(bool is_set) : is_set_(is_set) {}

  void add_shader(const ShaderStats& shader) {
    if (shader.error) details_ += strf("{}: {}\n", shader.key, shader.error->message);
    for (const TargetStats& stats : shader.targets) {
      add(is_set_ ? shader.key : stats.baseline.label, stats.target, stats.baseline);
      for (const StatsEntry& variant : stats.variants)
        add(is_set_ ? shader.key + " " + variant.label : variant.label, stats.target, variant);
    }
  }

  std::string text() const {
    Table::Row headings{"shader", "GPU", "driver"};
    std::vector<Statistic> shown;
    for (const Statistic which : all_statistics())
      if (std::ranges::any_of(
              rows_, [&](const Row& row) { return row.compiled->statistic(which).has_value(); })) {
        shown.push_back(which);
        headings.push_back(">" + statistic_label(which));
      }
    headings.emplace_back();
    Table table(headings);
    size_t with_statistics = 0;
    for (const Row& row : rows_) {
      Table::Row cells = row.names;
      for (const Statistic which : shown)
        cells.push_back(whole_text(row.compiled->statistic(which)));
      cells.push_back(row.remarks);
      table.add(cells);
      with_statistics += row.compiled->statistics ? 1 : 0;
    }
    std::string text = table.text();
    if (is_set_) text += strf("\n{} of {} gave statistics\n", with_statistics, rows_.size());
    text += details_;
    for (size_t i = 0; i < footnotes_.size(); ++i)
      text += strf("{}[{}] {}\n", i == 0 ? "\n" : "", i + 1, footnotes_[i]);
    return text;
  }

 private:
  struct Row {
    Table::Row names;
    const CompiledShader* compiled;
    std::string remarks;
  };

  std::string footnote(const std::string& text) {
    const size_t index = std::ranges::find(footnotes_, text) - footnotes_.begin();
    if (index == footnotes_.size()) footnotes_.push_back(text);
    return strf("[{}]", index + 1);
  }

  void add(const std::string& name, const StatsTarget& target, const StatsEntry& entry) {
    const CompiledShader& compiled = entry.compiled;
    std::vector<std::string> remarks = change_remarks(entry);
    if (entry.error)
      remarks.push_back("not compiled " + footnote(entry.error->message));
    else if (!compiled.statistics)
      remarks.push_back(footnote(compiled.statistics.why_not));
    for (const std::string& note : entry.notes.all()) remarks.push_back(footnote(note));
    const std::string heading = strf("\n{} on {}, {}\n", name, gpu_of(target), driver_of(target));
    if (!is_set_ && compiled.statistics) {
      if (compiled.instruction_mix)
        details_ += strf("{}  {}\n", heading, mix_line(compiled));
      else
        remarks.push_back(footnote(mix_line(compiled)));
    }
    if (const auto& diff = compiled.isa_diff)
      details_ += (is_set_ ? heading : "") + (diff->empty() ? "  the ISA is the same\n" : *diff);
    rows_.push_back({{name, gpu_of(target), driver_of(target)}, &compiled, join(remarks, ", ")});
  }

  bool is_set_;
  std::vector<Row> rows_;
  std::string details_;
  std::vector<std::string> footnotes_;
};

}  // namespace

std::string gpu_of(const StatsTarget& target) {
  if (!target.chip.empty()) return strf("{} ({})", target.chip, target.gfx);
  return target.device ? target.device->name : "-";
}

std::string driver_of(const StatsTarget& target) {
  if (!target.device) return target.driver.empty() ? "-" : target.driver;
  const std::string& info = target.device->driver_info;
  return info.substr(0, info.find(" (LLVM"));
}

std::vector<std::string> change_remarks(const StatsEntry& entry) {
  std::vector<std::string> remarks = entry.changes;
  for (const std::string& limit : entry.broken_limits) remarks.push_back("breaks " + limit);
  return remarks;
}

std::string target_list_text(const TargetList& list) {
  Table table({"target", "driver", "through"});
  for (const StatsTarget& target : list.available)
    table.add({gpu_of(target), driver_of(target), name_of(target.route.value())});
  return table.empty()
             ? strf("No target works with this RADV; {} unpacks another.\n", process::radv_script())
             : table.text();
}

std::string stats_text(const StatsResult& result) {
  StatisticsTable table(result.is_set);
  for (const ShaderStats& shader : result.shaders) table.add_shader(shader);
  std::string text = table.text() + note_lines(result.notes);
  if (result.is_set) return text;
  const ShaderStats& shader = result.shaders.at(0);
  const std::vector<StatsEntry>& variants = shader.targets.at(0).variants;
  // A bare SPIR-V file cannot be timed.
  const bool can_compare = !variants.empty() && !shader.capture.path.ends_with(".spv");
  return title(shader.capture) + "\n\n" + text +
         (can_compare ? next_line("compare", shader.capture.path, {variants[0].label}) : "");
}

}  // namespace vkr::report
