// Reads JSON that may be damaged or hostile, and checks every value. This header does not include
// the JSON library, so code that only reads JSON compiles quickly.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/bytes.h"
#include "common/json/json_fwd.h"

namespace vkr {

// The size of the largest JSON file that is read.
constexpr uint64_t kMaxJsonBytes = 512 << 20;

// A JSON value together with its path in the document, such as "views[2].offset". Each accessor
// checks the value's type, and throws an error that names the file and the path.
class Field {
 public:
  // Refers to `json`, which must outlive this field and every field that is taken from it.
  Field(const Json& json, std::string source) : json_(json), source_(std::move(source)) {}

  // Parses text as parse_json() does, and returns its top level. The document lives as long as any
  // field of it. `source` names the text in errors.
  static Field parse(std::string_view text, const std::string& source);

  // Checks the keys "format" and "version", and returns the version.
  uint64_t expect_format(std::string_view format, uint64_t newest_version) const;

  // Throws if the key is absent or null.
  Field operator[](const char* key) const;
  // Returns nothing if the key is absent or null.
  std::optional<Field> find(const char* key) const;
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> members() const;

  // Reads a whole number from 0 to `max`.
  uint64_t number(uint64_t max) const;
  uint32_t u32() const { return static_cast<uint32_t>(number(UINT32_MAX)); }
  double real() const;
  bool boolean() const;
  std::string string() const;
  std::vector<std::string> strings() const;
  // The list of strings under a key, which may be absent.
  std::vector<std::string> optional_strings(const char* key) const;
  // Reads a string of hex digits as bytes.
  Bytes hex(size_t max_bytes) const;
  const Json& json() const { return json_; }

  // Throws an error about this value. `problem` continues a sentence, as in "is not a list".
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  Field child(const Json& json, const std::string& step) const;

  // This keeps the document alive if parse() made it. Otherwise it is null.
  std::shared_ptr<const Json> document_;
  const Json& json_;
  std::string source_;
  std::string path_;
};

}  // namespace vkr
