// Reading JSON that may be damaged or hostile.
#pragma once

namespace vkr {
[[noreturn]] void throw_missing_json();
}  // namespace vkr

// Reports read results by key, stored ones too. Without this a missing key is undefined behaviour.
#define JSON_ASSERT(holds) ((holds) ? void() : vkr::throw_missing_json())

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/base/bytes.h"
#include "common/json/json_fwd.h"

namespace vkr {

constexpr uint64_t kMaxJsonBytes = 512 << 20;

// `source` names the text in errors.
Json parse_json(std::string_view text, const std::string& source);
// Bytes that are not UTF-8 become U+FFFD. Indented, or on one line; both end in a newline.
std::string json_text(const Json& json);
std::string json_line(const Json& json);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// A value and the way to it. Each reader throws an error that names the file and the key.
class Field {
 public:
  Field(const Json& json, std::string source) : json_(json), source_(std::move(source)) {}

  // Checks "format" and "version", and returns the version.
  uint64_t expect_format(std::string_view format, uint64_t newest_version) const;

  Field operator[](const char* key) const;
  // Nothing if the key is absent or null.
  std::optional<Field> find(const char* key) const;
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> members() const;

  uint64_t number(uint64_t max) const;
  uint32_t u32() const { return static_cast<uint32_t>(number(UINT32_MAX)); }
  double real() const;
  bool boolean() const;
  std::string string() const;
  std::vector<std::string> strings() const;
  Bytes hex(size_t max_bytes) const;
  const Json& json() const { return json_; }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  Field child(const Json& json, const std::string& step) const;

  const Json& json_;
  std::string source_;
  std::string path_;
};

}  // namespace vkr
