#include "replay/source/compiler_messages.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {
namespace {

constexpr size_t kShownErrors = 5;
constexpr size_t kShownLines = 30;
constexpr size_t kShownLineBytes = 500;
// With more warnings than this before the first error, the text starts at that error.
constexpr size_t kShownLinesBeforeError = 10;

// Compilers write "error:", "ERROR:", "error 30015:" or "error[E30015]".
bool reports_error(const std::string& line) {
  const std::string text = lower_case(line);
  if (text.ends_with(" generated.")) return false;  // This is how glslc sums up.
  for (size_t at = text.find("error"); at != std::string::npos; at = text.find("error", at + 1))
    if (const char next = text[at + 5]; next == ':' || next == ' ' || next == '[')
      return text.find("warning") > at;
  return false;
}

}  // namespace

std::string first_errors(const std::string& messages) {
  const std::vector<std::string> lines = split(messages, "\n");
  std::vector<size_t> errors;
  for (size_t i = 0; i < lines.size(); ++i)
    if (reports_error(lines[i])) errors.push_back(i);
  const size_t begin = !errors.empty() && errors[0] > kShownLinesBeforeError ? errors[0] : 0;
  const size_t end = std::min(errors.size() > kShownErrors ? errors[kShownErrors] : lines.size(),
                              begin + kShownLines);
  std::vector<std::string> shown;
  for (size_t i = begin; i < end; ++i)
    shown.push_back(lines[i].size() > kShownLineBytes ? lines[i].substr(0, kShownLineBytes) + "..."
                                                      : lines[i]);
  if (const size_t lines_left = lines.size() - shown.size(); lines_left > 0) {
    const size_t errors_left = errors.end() - std::ranges::lower_bound(errors, end);
    shown.push_back(
        strf("(left out: {}{})", count_text(lines_left, "more line"),
             errors_left > 0 ? ", with " + count_text(errors_left, "more error") : std::string()));
  }
  return join(shown, "\n");
}

}  // namespace vkr
