// Writes result structs as JSON and reads them back, by their lists of fields.
#pragma once

#include <memory>

#include "replay/model/fields.h"

namespace vkr {

using FieldList = std::function<void(Fields&)>;
using TextRewrite = std::function<std::string(const std::string&)>;

enum class JsonLayout { kOneLine, kIndented };

// One JSON object with these keys, and a newline.
std::string write_json(const FieldList& fields, JsonLayout layout);

// A parsed JSON object, which can be read several times: first to learn its kind, for example.
class JsonDocument {
 public:
  // `source` names the text in errors.
  JsonDocument(std::string_view text, std::string source);

  // Checks the keys "format" and "version".
  void expect_format(std::string_view format, uint64_t newest_version) const;
  // Throws, naming the key, if a value is missing or has the wrong type.
  void read(const FieldList& fields) const;

  template <typename T>
  T as() const {
    T result{};
    read([&](Fields& f) { result.fields(f); });
    return result;
  }

 private:
  std::shared_ptr<const Json> json_;
  std::string source_;
};

// Replaces each string in the fields by what `rewrite` makes of it.
void rewrite_text(const FieldList& fields, const TextRewrite& rewrite);

template <typename T>
FieldList field_list(T& result) {
  return [&result](Fields& f) { result.fields(f); };
}

template <typename T>
std::string to_json(T result, JsonLayout layout = JsonLayout::kOneLine) {
  return write_json(field_list(result), layout);
}

// A number as JSON spells it, for formats that must agree with the JSON to the last digit.
std::string number_text(const Number& number);
// The text with U+FFFD in place of bytes that are not UTF-8.
std::string valid_utf8(const std::string& text);

}  // namespace vkr
