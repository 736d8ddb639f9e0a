// A table of text, for a terminal or as Markdown.
#pragma once

#include <string>
#include <vector>

namespace vkr::report {

class Table {
 public:
  using Row = std::vector<std::string>;

  // A heading that starts with '>' aligns its column to the right. There may be no headings.
  explicit Table(Row headings = {});

  void add(Row row) { rows_.push_back(std::move(row)); }
  bool empty() const { return rows_.empty(); }
  std::string text(const std::string& indent = "") const;
  std::string markdown() const;

 private:
  Row headings_;
  std::vector<bool> right_;
  std::vector<Row> rows_;
};

}  // namespace vkr::report
