#include "replay/model/fields.h"

#include <algorithm>
#include <cmath>

#include "common/base/error.h"

namespace vkr {

void Fields::key_or_null(const char* name, std::string& member) {
  std::optional<std::string> text;
  if (!member.empty()) text = member;
  key_or_default(name, text);
  member = text.value_or("");
}

void Fields::key_or_infinite(const char* name, double& member) {
  std::optional<double> finite;
  if (std::isfinite(member)) finite = member;
  key(name, finite);
  member = finite.value_or(INFINITY);
}

void Fields::nested(const char* name, const std::function<void()>& members) {
  if (!enter_key(name, false)) return;
  object();
  members();
  leave();
}

void Fields::value(bool& flag) {
  Number held = flag;
  number(held);
  if (!std::holds_alternative<bool>(held)) fail("is not true or false");
  flag = std::get<bool>(held);
}

void Fields::value(double& real) {
  Number held = real;
  number(held);
  if (std::holds_alternative<bool>(held)) fail("is not a number");
  real = std::visit([](auto some) { return static_cast<double>(some); }, held);
}

uint64_t Fields::unsigned_number(uint64_t given, uint64_t max) {
  Number held = given;
  number(held);
  // Some editors save 64 as 64.0.
  if (const double* real = std::get_if<double>(&held);
      real != nullptr && *real >= 0 && *real < 0x1p63 && *real == std::floor(*real))
    held = static_cast<uint64_t>(*real);
  const uint64_t* whole = std::get_if<uint64_t>(&held);
  if (whole == nullptr || *whole > max) fail(strf("is not a whole number from 0 to {}", max));
  return *whole;
}

int64_t Fields::signed_number(int64_t given) {
  Number held = given;
  number(held);
  if (const uint64_t* whole = std::get_if<uint64_t>(&held)) return static_cast<int64_t>(*whole);
  if (!std::holds_alternative<int64_t>(held)) fail("is not a whole number");
  return std::get<int64_t>(held);
}

size_t Fields::choice(size_t given, const EnumNames& names) {
  std::string name = names.at(given);
  value(name);
  if (!reads()) return given;
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(strf("is \"{}\", which is none of: {}", name, join(names, ", ")));
  return found - names.begin();
}

void Fields::fail(const std::string& problem) const {
  throw Error::bad_input("{} {}", place(), problem);
}

}  // namespace vkr
