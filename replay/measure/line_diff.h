#pragma once

#include <string>
#include <vector>

namespace vkr::measure {

// With their newlines; the last may have none.
std::vector<std::string> split_lines(const std::string& text);

struct DiffLine {
  char mark;      // ' ', '-' or '+'
  size_t before;  // The index on each side of this line, or of the next one there.
  size_t after;
};

// The fewest changes that make `before` into `after`, unless they are many thousands.
std::vector<DiffLine> diff_lines(const std::vector<std::string>& before,
                                 const std::vector<std::string>& after);

// The hunks of a unified diff; empty if nothing changes.
std::string unified_hunks(const std::vector<DiffLine>& diff, const std::vector<std::string>& before,
                          const std::vector<std::string>& after);

}  // namespace vkr::measure
