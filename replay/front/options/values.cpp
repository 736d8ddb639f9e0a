#include "replay/front/options/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/base/error.h"

namespace vkr::options {

uint64_t whole_number(Value text, uint64_t min, uint64_t max) {
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || *number < min || *number > max)
    throw Error::bad_input("\"{}\" is not a whole number from {} to {}", text, min, max);
  return *number;
}

double real_number(Value given) {
  const std::string_view text = trim(given);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value) ||
      value < 0)
    throw Error::bad_input("\"{}\" is not a number from 0 up, such as 2, 0.5 or 1e-6", given);
  return value;
}

double positive_number(Value text) {
  if (real_number(text) == 0) throw Error::bad_input("it must be above 0");
  return real_number(text);
}

double percentage(Value text) {
  return real_number(text.ends_with('%') ? text.substr(0, text.size() - 1) : text) / 100;
}

size_t choice_index(Value text, const EnumNames& names) {
  const auto found = std::ranges::find(names, lower_case(text));
  if (found == names.end()) throw Error::bad_input("\"{}\" is none of {}", text, join(names, ", "));
  return found - names.begin();
}

Path path_value(Value text) {
  if (text.empty()) throw Error::bad_input("the path is empty");
  return text;
}

Path output_value(Value text, std::string_view mark) {
  Path path = path_value(text);
  std::error_code ignored;
  if (!path.has_filename() || fs::is_directory(path, ignored))
    throw Error::bad_input("{} is a folder; name a file", text);
  if (path.filename() == "shader.spv" && fs::exists(path.parent_path() / "capture.json", ignored))
    throw Error::bad_input("{} is a capture's own; name another file", text);
  if (!fs::is_regular_file(path, ignored)) return path;
  const std::string start = File::open(path).read_some(1024);
  if (!start.empty() && start.find(mark) == std::string::npos)
    throw Error::bad_input(
        "{} is there, and is not what this option writes; remove it, or name another file", text);
  return path;
}

}  // namespace vkr::options
