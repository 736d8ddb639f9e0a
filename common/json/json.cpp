#include "common/json/json.h"

#include <vector>

#include "common/base/error.h"

namespace vkr {
namespace {

// Limits the depth of nesting and the number of keys before the text is parsed. Copying and
// printing JSON are recursive, so deep nesting would overflow the stack. Adding a key searches all
// earlier keys of its object, so a huge object would take quadratic time.
void check_shape(std::string_view text, const std::string& source) {
  constexpr size_t kMaxDepth = 64;
  constexpr size_t kMaxKeys = 4096;
  std::vector<size_t> keys;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted && c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') keys.push_back(0);
    if (keys.empty()) continue;
    if (keys.size() > kMaxDepth)
      throw Error::bad_input("{} is nested more than {} deep", source, kMaxDepth);
    if (c == ':' && ++keys.back() > kMaxKeys)
      throw Error::bad_input("{} has an object of more than {} keys", source, kMaxKeys);
    if (c == ']' || c == '}') keys.pop_back();
  }
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error::bad_input("{} is in UTF-16; save it as UTF-8", source);
  check_shape(text, source);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error::bad_input("{} is not valid JSON: {}", source,
                           what.substr(what.find(' ') + 1, 200));
  }
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace vkr
