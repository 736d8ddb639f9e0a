#include <algorithm>
#include <map>

#include "replay/process/radv.h"
#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

std::string list_text(const Json& available) {
  Table table({"target", "driver", "through"});
  for (const Json& target : available)
    table.add({gpu_of(target), driver_of(target), target["route"]});
  return table.empty()
             ? strf("No target works with this RADV; {} unpacks another.\n", process::radv_script())
             : table.text();
}

class StatisticRows {
 public:
  explicit StatisticRows(bool is_set) : is_set_(is_set) {}

  void add_subject(const Json& subject) {
    if (subject.contains("error")) {
      details_ += strf("{}: {}\n", plain(subject["key"]), plain(subject["error"]["message"]));
      return;
    }
    for (const Json& target : subject["targets"]) {
      add(subject, target, target["baseline"]);
      for (const Json& variant : target["variants"]) add(subject, target, variant);
    }
  }

  std::string text() const {
    Table::Row headings{"shader", "GPU", "driver"};
    std::vector<const char*> keys;
    for (const auto& [key, name] : statistic_names())
      if (std::ranges::any_of(rows_, [wanted = key](const Row& row) {
            return !row.statistics.is_null() && !row.statistics[wanted].is_null();
          })) {
        keys.push_back(key);
        headings.push_back(strf(">{}", name));
      }
    headings.emplace_back();
    Table table(headings);
    size_t compiled = 0;
    for (const Row& row : rows_) {
      Table::Row cells = row.names;
      for (const char* key : keys)
        cells.push_back(row.statistics.is_null() ? "-" : plain(row.statistics[key]));
      cells.push_back(row.remark);
      table.add(cells);
      compiled += row.statistics.is_null() ? 0 : 1;
    }
    std::string text =
        table.text() +
        (is_set_ ? strf("\n{} of {} gave statistics\n", compiled, rows_.size()) : "") + details_;
    for (size_t i = 0; i < footnotes_.size(); ++i)
      text += strf("{}[{}] {}\n", i == 0 ? "\n" : "", i + 1, footnotes_[i]);
    return text;
  }

 private:
  struct Row {
    Table::Row names;
    Json statistics;
    std::string remark;
  };

  std::string footnote(const std::string& text) {
    const size_t index = std::ranges::find(footnotes_, text) - footnotes_.begin();
    if (index == footnotes_.size()) footnotes_.push_back(text);
    return strf("[{}]", index + 1);
  }

  void add(const Json& subject, const Json& target, const Json& entry) {
    std::string name = entry["label"];
    if (is_set_) name = plain(subject["key"]) + (&entry == &target["baseline"] ? "" : " " + name);
    std::vector<std::string> remarks = entry["changes"];
    for (const Json& limit : entry["broken_limits"]) remarks.push_back("breaks " + plain(limit));
    if (entry.contains("error"))
      remarks.push_back("not compiled " + footnote(entry["error"]["message"]));
    else if (entry["statistics"].is_null())
      remarks.push_back(footnote(plain(entry["unmeasured"]["statistics"])));
    for (const Json& note : entry["notes"]) remarks.push_back(footnote(note));
    const std::string where = strf("{} on {}, {}", name, gpu_of(target), driver_of(target));
    if (!is_set_ && !entry["statistics"].is_null()) {
      if (entry["instruction_mix"].is_null())
        remarks.push_back(footnote(mix_line(entry)));
      else
        details_ += strf("\n{}\n  {}\n", where, mix_line(entry));
    }
    if (entry.contains("isa_diff"))
      details_ +=
          (is_set_ ? strf("\n{}\n", where) : "") +
          (plain(entry["isa_diff"]).empty() ? "  the ISA is the same\n" : plain(entry["isa_diff"]));
    rows_.push_back(
        {{name, gpu_of(target), driver_of(target)}, entry["statistics"], join(remarks, ", ")});
  }

  bool is_set_;
  std::vector<Row> rows_;
  std::string details_;
  std::vector<std::string> footnotes_;
};

}  // namespace

std::string stats_text(const Json& result) {
  if (result.contains("available")) return list_text(result["available"]);
  const bool is_set = result.contains("captures");
  StatisticRows rows(is_set);
  for (const Json& subject : is_set ? result["captures"] : Json::array({result}))
    rows.add_subject(subject);
  // Only a capture can be timed.
  const bool has_variant = !is_set && !plain(result["path"]).ends_with(".spv") &&
                           !result["targets"][0]["variants"].empty();
  return (is_set ? "" : title(result) + "\n\n") + rows.text() + note_lines(result) +
         (has_variant ? next_line("compare", result, result["targets"][0]["variants"][0]["label"])
                      : "");
}

}  // namespace vkr::report
