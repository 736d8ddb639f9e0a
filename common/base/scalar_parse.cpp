// Parses scalars. This is separate from scalar.cpp because parsing floats needs libm, which the
// layer does not link.
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

#include "common/base/error.h"
#include "common/base/scalar.h"

namespace vkr {
namespace {

// Returns the 16-bit float that is nearest to `value`, with ties to even. The magnitude of a float
// grows with its bit pattern, so a binary search over the bits finds it.
std::optional<uint64_t> nearest_short_float(Scalar type, double value) {
  const uint64_t infinity = type == Scalar::kF16 ? 0x7C00 : 0x7F80;
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7FFF : infinity);
  if (size > scalar_value(type, infinity - 1)) return std::nullopt;
  uint64_t low = 0;
  for (uint64_t step = 0x4000; step > 0; step /= 2)
    if (low + step < infinity && scalar_value(type, low + step) <= size) low += step;
  const double below = size - scalar_value(type, low);
  const double above = scalar_value(type, low + 1) - size;
  return sign | (above < below || (above == below && low % 2 == 1) ? low + 1 : low);
}

std::optional<uint64_t> parse_float(Scalar type, std::string_view text) {
  if (text.ends_with('f') && !text.ends_with("inf")) text.remove_suffix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (type == Scalar::kF64) return std::bit_cast<uint64_t>(value);
  if (type != Scalar::kF32) return nearest_short_float(type, value);
  if (std::isfinite(value) && std::abs(value) >= 0x1.ffffffp127) return std::nullopt;
  return std::bit_cast<uint32_t>(static_cast<float>(value));
}

std::optional<uint64_t> parse_bits(Scalar type, std::string_view text) {
  const uint64_t mask = UINT64_MAX >> (64 - 8 * scalar_bytes(type));
  if (type == Scalar::kBool) {
    if (text == "true" || text == "1") return 1;
    return text == "false" || text == "0" ? std::optional<uint64_t>(0) : std::nullopt;
  }
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool hex = text.starts_with("0x");
  if (is_float(type) && !hex) return parse_float(type, text);
  if (text.ends_with('u')) text.remove_suffix(1);
  const bool negative = is_signed_integer(type) && text.starts_with('-');
  const std::optional<uint64_t> size = parse_unsigned(text.substr(negative ? 1 : 0));
  const uint64_t max = is_signed_integer(type) && !hex ? mask / 2 + (negative ? 1 : 0) : mask;
  if (!size || *size > max) return std::nullopt;
  return (negative ? 0 - *size : *size) & mask;
}

}  // namespace

uint64_t parse_scalar(Scalar type, std::string_view text) {
  const std::optional<uint64_t> bits = parse_bits(type, lower_case(trim(text)));
  if (!bits) throw Error::bad_input("\"{}\" is not a value of type {}", text, scalar_name(type));
  return *bits;
}

}  // namespace vkr
