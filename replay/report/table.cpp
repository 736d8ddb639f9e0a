#include "replay/report/table.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr::report {
namespace {

// The number of characters in UTF-8 text.
size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string markdown_row(const Table::Row& row) {
  std::string line = "|";
  for (const std::string& cell : row) {
    line += ' ';
    for (const char c : cell) {
      if (std::string_view("\\|*`<[").find(c) != std::string_view::npos) line += '\\';
      line += c == '\n' ? ' ' : c;
    }
    line += " |";
  }
  return line + "\n";
}

}  // namespace

Table::Table(Row headings) : headings_(std::move(headings)) {
  for (std::string& heading : headings_) {
    right_.push_back(heading.starts_with('>'));
    if (right_.back()) heading.erase(0, 1);
  }
}

std::string Table::text(const std::string& indent) const {
  std::vector<Row> rows = rows_;
  if (!headings_.empty()) rows.insert(rows.begin(), headings_);
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string out;
  for (const Row& row : rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      const std::string continuation = "\n" + std::string(width_of(line), ' ');
      const std::string cell = join(split(row[i], "\n"), continuation);
      line += (i < right_.size() && right_[i] ? padding + cell : cell + padding) + "  ";
    }
    out += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

std::string Table::markdown() const {
  std::string out = markdown_row(headings_) + "|";
  for (const bool right : right_) out += right ? "--:|" : "---|";
  out += "\n";
  for (const Row& row : rows_) out += markdown_row(row);
  return out;
}

}  // namespace vkr::report
