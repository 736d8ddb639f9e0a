#include "common/json/field.h"

#include "common/base/error.h"
#include "common/json/json.h"

namespace vkr {

Field Field::parse(std::string_view text, const std::string& source) {
  auto document = std::make_shared<const Json>(parse_json(text, source));
  Field root(*document, source);
  root.document_ = std::move(document);
  return root;
}

uint64_t Field::expect_format(std::string_view format, uint64_t newest_version) const {
  if ((*this)["format"].string() != format) (*this)["format"].fail(strf("is not \"{}\"", format));
  const uint64_t version = (*this)["version"].u32();
  if (version == 0) (*this)["version"].fail("is 0");
  if (version > newest_version)
    throw Error::bad_input(
        "{} has format version {}, and this vkreplay reads up to {}; use a newer vkreplay", source_,
        version, newest_version);
  return version;
}

Field Field::child(const Json& json, const std::string& step) const {
  Field field(json, source_);
  field.document_ = document_;
  field.path_ = path_ + (path_.empty() || step.starts_with('[') ? "" : ".") + step;
  return field;
}

Field Field::operator[](const char* key) const {
  std::optional<Field> field = find(key);
  if (!field) child(json_, key).fail("is missing");
  return *field;
}

std::optional<Field> Field::find(const char* key) const {
  if (!json_.is_object()) fail("is not an object");
  const auto found = json_.find(key);
  if (found == json_.end() || found->is_null()) return std::nullopt;
  return child(*found, key);
}

std::vector<Field> Field::items() const {
  constexpr size_t kMaxItems = 1 << 21;
  if (!json_.is_array()) fail("is not a list");
  if (json_.size() > kMaxItems) fail(strf("has more than {} items", kMaxItems));
  std::vector<Field> fields;
  for (const Json& item : json_) fields.push_back(child(item, strf("[{}]", fields.size())));
  return fields;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!json_.is_object()) fail("is not an object");
  std::vector<std::pair<std::string, Field>> fields;
  for (const auto& item : json_.items())
    fields.emplace_back(item.key(), child(item.value(), item.key()));
  return fields;
}

uint64_t Field::number(uint64_t max) const {
  // The value is read as a double first, because some editors save 64 as 64.0.
  const double value = json_.is_number() ? json_.get<double>() : -1;
  if (value < 0 || value >= 0x1p63 || value != static_cast<double>(static_cast<uint64_t>(value)))
    fail("is not a whole number from 0 up");
  if (json_.get<uint64_t>() > max) fail(strf("is {}, above the limit of {}", json_.dump(), max));
  return json_.get<uint64_t>();
}

double Field::real() const {
  if (!json_.is_number()) fail("is not a number");
  return json_.get<double>();
}

bool Field::boolean() const {
  if (!json_.is_boolean()) fail("is not true or false");
  return json_.get<bool>();
}

std::string Field::string() const {
  if (!json_.is_string()) fail("is not a string");
  return json_.get<std::string>();
}

std::vector<std::string> Field::strings() const {
  std::vector<std::string> values;
  for (const Field& item : items()) values.push_back(item.string());
  return values;
}

std::vector<std::string> Field::optional_strings(const char* key) const {
  const std::optional<Field> found = find(key);
  return found ? found->strings() : std::vector<std::string>();
}

Bytes Field::hex(size_t max_bytes) const {
  std::optional<Bytes> bytes = from_hex(string());
  if (!bytes) fail("is not pairs of hex digits");
  if (bytes->size() > max_bytes) fail(strf("holds more than {} bytes", max_bytes));
  return *bytes;
}

void Field::fail(std::string_view problem) const {
  throw Error::bad_input("{}: {} {}", source_, path_.empty() ? "the top level" : path_, problem);
}

}  // namespace vkr
