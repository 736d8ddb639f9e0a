// Compares two texts line by line, and prints the result as a unified diff.
#pragma once

#include <string>
#include <vector>

namespace vkr::measure {

// Splits a text into lines that keep their newline characters. The last line may have none.
std::vector<std::string> split_lines(const std::string& text);

struct DiffLine {
  char mark;  // ' ' for an unchanged line, '-' for a removed one and '+' for an added one.
  // The line's index in each text. In a text that lacks the line, it is the index of the next line.
  size_t before;
  size_t after;
};

// Returns the edits that turn `before` into `after`. They are the fewest possible, unless thousands
// are needed.
std::vector<DiffLine> diff_lines(const std::vector<std::string>& before,
                                 const std::vector<std::string>& after);

// Returns the hunks of a unified diff, or an empty string if no line changed.
std::string unified_hunks(const std::vector<DiffLine>& diff, const std::vector<std::string>& before,
                          const std::vector<std::string>& after);

}  // namespace vkr::measure
