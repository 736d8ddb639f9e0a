#include "replay/source/line_diff.h"

#include <algorithm>
#include <unordered_map>

#include "common/base/text.h"

namespace vkr::measure {
namespace {

// Runs Myers' diff algorithm for at most kMaxEdits edits, and appends the marks of the path that
// gets furthest. The caller continues from the end of that path.
void append_edit_marks(std::span<const int> a, std::span<const int> b, std::string& marks) {
  constexpr int kMaxEdits = 2000;
  const int n = static_cast<int>(a.size());
  const int m = static_cast<int>(b.size());
  // furthest[d][i] is the furthest index in `a` that is reached with d edits, of which i are
  // deletions. It is -1 if that path leaves the edit graph.
  std::vector<std::vector<int>> furthest;
  const auto deletes = [&](int d, int i) {
    const int by_deleting = i > 0 && furthest[d - 1][i - 1] >= 0 && furthest[d - 1][i - 1] < n
                                ? furthest[d - 1][i - 1] + 1
                                : -1;
    const int by_adding = i < d && furthest[d - 1][i] - (2 * i - d) <= m ? furthest[d - 1][i] : -1;
    return std::pair(by_deleting > by_adding, std::max(by_deleting, by_adding));
  };
  int best_d = 0;
  int best_i = 0;
  for (int d = 0, best = -1; d <= kMaxEdits && best < n + m; ++d) {
    furthest.emplace_back(d + 1, -1);
    for (int i = 0; i <= d; ++i) {
      int x = d == 0 ? 0 : deletes(d, i).second;
      if (x < 0) continue;
      int y = x - (2 * i - d);
      for (; x < n && y < m && a[x] == b[y]; ++y) ++x;
      furthest[d][i] = x;
      if (x + y > best) std::tie(best, best_d, best_i) = std::tuple(x + y, d, i);
    }
  }
  std::string reversed;
  for (int d = best_d, i = best_i; d > 0; --d) {
    const auto [deleted, start] = deletes(d, i);
    reversed.append(furthest[d][i] - start, ' ').push_back(deleted ? '-' : '+');
    if (deleted) --i;
  }
  marks.append(furthest[0][0], ' ').append(reversed.rbegin(), reversed.rend());
}

}  // namespace

std::vector<std::string> split_lines(const std::string& text) {
  std::vector<std::string> lines;
  for (size_t at = 0; at < text.size(); at += lines.back().size())
    lines.push_back(text.substr(at, std::min(text.find('\n', at), text.size() - 1) - at + 1));
  return lines;
}

std::vector<DiffLine> diff_lines(const std::vector<std::string>& before,
                                 const std::vector<std::string>& after) {
  std::unordered_map<std::string_view, int> numbers;
  std::vector<int> a;
  std::vector<int> b;
  for (const std::string& line : before)
    a.push_back(numbers.emplace(line, numbers.size()).first->second);
  for (const std::string& line : after)
    b.push_back(numbers.emplace(line, numbers.size()).first->second);
  std::vector<DiffLine> diff;
  for (size_t x = 0, y = 0; x < a.size() || y < b.size();) {
    std::string marks;
    append_edit_marks(std::span(a).subspan(x), std::span(b).subspan(y), marks);
    for (const char mark : marks) {
      diff.push_back({mark, x, y});
      x += mark != '+' ? 1 : 0;
      y += mark != '-' ? 1 : 0;
    }
  }
  return diff;
}

std::string unified_hunks(const std::vector<DiffLine>& diff, const std::vector<std::string>& before,
                          const std::vector<std::string>& after) {
  constexpr size_t kContext = 3;
  std::string text;
  for (size_t at = 0; at < diff.size(); ++at) {
    if (diff[at].mark == ' ') continue;
    const size_t begin = at - std::min(at, kContext);
    size_t last = at;
    for (; at < diff.size() && at <= last + 2 * kContext + 1; ++at)
      if (diff[at].mark != ' ') last = at;
    const size_t end = std::min(diff.size(), last + kContext + 1);
    at = end - 1;
    std::string body;
    size_t removed = 0;
    size_t added = 0;
    for (const DiffLine& line : std::span(diff).subspan(begin, end - begin)) {
      removed += line.mark != '+' ? 1 : 0;
      added += line.mark != '-' ? 1 : 0;
      body += line.mark + (line.mark == '+' ? after[line.after] : before[line.before]);
      if (!body.ends_with('\n')) body += "\n\\ No newline at end of file\n";
    }
    text += strf("@@ -{},{} +{},{} @@\n{}", diff[begin].before + (removed > 0 ? 1 : 0), removed,
                 diff[begin].after + (added > 0 ? 1 : 0), added, body);
  }
  return text;
}

}  // namespace vkr::measure
