#include "replay/mcp/results.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"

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

void sort_by(Json& list, const char* key) {
  std::ranges::stable_sort(list.get_ref<Json::array_t&>(), std::greater(),
                           [&](const Json& item) { return item[key].get<double>(); });
}

}  // namespace

Json bounded(Json result) {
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
  while (text.size() - starts.back() > kPageBytes) {
    const size_t line_end = text.rfind('\n', starts.back() + kPageBytes - 1);
    starts.push_back(line_end != std::string::npos && line_end > starts.back()
                         ? line_end + 1
                         : starts.back() + kPageBytes);
  }
  if (page == 0 || page > starts.size())
    throw Error::bad_input("the pages are 1 to {}", starts.size());
  starts.push_back(text.size());
  return {{"page", page},
          {"pages", starts.size() - 1},
          {"text", text.substr(starts[page - 1], starts[page] - starts[page - 1])}};
}

}  // namespace vkr::mcp
