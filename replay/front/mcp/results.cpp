#include "replay/front/mcp/results.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "replay/report/source_text.h"

namespace vkr::mcp {
namespace {

constexpr size_t kMaxResultBytes = 40'000;

Json shortened(const Json& value, size_t max_items, const std::string& path,
               std::set<std::string>& cut) {
  if (value.is_string() && value.get_ref<const std::string&>().size() > 128 * max_items) {
    cut.insert(path);
    return value.get<std::string>().substr(0, 128 * max_items) + "…";
  }
  if (!value.is_structured()) return value;
  Json kept = value.is_array() ? Json::array() : Json::object();
  for (const auto& item : value.items()) {
    // These are only for drawing charts.
    if (item.key() == "percentiles" || item.key() == "map") continue;
    if (kept.size() == (value.is_array() ? max_items : max_items + 40)) {
      cut.insert(path);
      break;
    }
    if (value.is_array())
      kept.push_back(shortened(item.value(), max_items, path + "[]", cut));
    else
      kept[item.key()] =
          shortened(item.value(), max_items, (path.empty() ? "" : path + ".") + item.key(), cut);
  }
  return kept;
}

// Returns where the page that starts at `start` ends. Its size is that of the text in JSON, with
// escapes, so that bounded() never has to cut it. It ends with a line if it can, and else with a
// whole UTF-8 character.
size_t end_of_page(const std::string& text, size_t start) {
  size_t end = start;
  for (size_t size_bytes = 0; end < text.size() && size_bytes < kPageBytes; ++end) {
    const auto c = static_cast<unsigned char>(text[end]);
    const bool has_short_escape = c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t';
    // JSON has a replacement character of three bytes in place of a byte that is not UTF-8.
    size_bytes += c >= 0x80 ? 3 : has_short_escape ? 2 : c < 0x20 ? 6 : 1;
  }
  if (end == text.size()) return end;
  const size_t line_end = std::string_view(text).substr(start, end - start).rfind('\n');
  if (line_end != std::string_view::npos) return start + line_end + 1;
  for (int back = 0; back < 3 && (text[end] & 0xC0) == 0x80; ++back) --end;
  return end;
}

void sort_by(Json& list, const char* key) {
  std::ranges::stable_sort(list.get_ref<Json::array_t&>(), std::greater(),
                           [&](const Json& item) { return item[key].get<double>(); });
}

}  // namespace

Json bounded(Json result) {
  if (result.contains("pages") && json_line(result).size() <= kMaxResultBytes) return result;
  for (size_t max_items = 384; max_items >= 3; max_items /= 2) {
    std::set<std::string> cut;
    Json kept = shortened(result, max_items, "", cut);
    if (!cut.empty()) kept["shortened"] = cut;
    if (json_line(kept).size() <= kMaxResultBytes) return kept;
  }
  return {{"exit_status", result["exit_status"]},
          {"shortened", {"everything: ask about one capture of the set"}}};
}

Json hottest_first(Json result) {
  if (result.contains("captures"))
    for (Json& one : result["captures"]) one = hottest_first(one);
  if (!result.contains("branches")) return result;
  result.erase("blocks");
  sort_by(result["branches"], "invocations");
  sort_by(result["loops"], "iterations");
  for (Json& source : result["sources"]) {
    source.erase("text");
    sort_by(source["lines"], "share");
  }
  return result;
}

Json page_of(const std::string& text, uint64_t page) {
  std::vector<size_t> starts{0};
  for (size_t end = 0; (end = end_of_page(text, end)) < text.size();) starts.push_back(end);
  if (page == 0 || page > starts.size())
    throw Error::bad_input("the pages are 1 to {}", starts.size());
  starts.push_back(text.size());
  return {{"page", page},
          {"pages", starts.size() - 1},
          {"text", text.substr(starts[page - 1], starts[page] - starts[page - 1])}};
}

Json page_of_patch(Json result, uint64_t page) {
  std::vector<std::string> patches;
  if (result.contains("patch")) patches.push_back(result["patch"]);
  if (result.contains("captures"))
    for (const Json& one : result["captures"])
      if (one.contains("patch")) patches.push_back(one["patch"]);
  // A patch that lacks the edits of one capture would look complete.
  if (patches.empty() || result["exit_status"] != kFine) return result;
  const Json part = page_of(report::joined_patches(patches), page);
  result["patch"] = part["text"];
  result["page"] = part["page"];
  result["pages"] = part["pages"];
  if (part["pages"] != 1) result["shortened"] = Json::array({"patch"});
  if (!result.contains("captures") || json_line(result).size() <= kMaxResultBytes) return result;
  // The joined patch has the same edits as those of the captures, which make room for it.
  for (Json& one : result["captures"]) one["patch"] = "";
  result["shortened"].push_back("captures[].patch");
  if (json_line(result).size() > kMaxResultBytes) result["shortened"].push_back("captures");
  Json& captures = result["captures"];
  while (json_line(result).size() > kMaxResultBytes && !captures.empty())
    captures.erase(captures.size() - 1);
  return result;
}

}  // namespace vkr::mcp
