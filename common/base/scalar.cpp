#include "common/base/scalar.h"

#include <bit>
#include <cmath>

#include "common/base/error.h"

namespace vkr {
namespace {

struct Traits {
  const char* name;
  uint32_t size_bytes;
};

// The entries are in the order of the enum Scalar.
constexpr Traits kTraits[] = {{"unknown", 1}, {"bool", 4}, {"u8", 1},  {"u16", 2}, {"u32", 4},
                              {"u64", 8},     {"i8", 1},   {"i16", 2}, {"i32", 4}, {"i64", 8},
                              {"f16", 2},     {"bf16", 2}, {"f32", 4}, {"f64", 8}};

double half_value(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = fraction * 0x1p-24;
  if (exponent == 31)
    size = fraction == 0 ? INFINITY : NAN;
  else if (exponent > 0)
    size = (1024 + fraction) * static_cast<double>(1ULL << exponent) * 0x1p-25;
  return (bits & 0x8000) != 0 ? -size : size;
}

}  // namespace

std::string scalar_name(Scalar type) { return kTraits[static_cast<size_t>(type)].name; }

Scalar parse_scalar_name(std::string_view name) {
  for (size_t i = static_cast<size_t>(Scalar::kU8); i < std::size(kTraits); ++i)
    if (lower_case(trim(name)) == kTraits[i].name) return static_cast<Scalar>(i);
  throw Error::bad_input(
      "\"{}\" is not an element type; use f16, bf16, f32, f64, i8 to i64 or u8 to u64", name);
}

uint32_t scalar_bytes(Scalar type) { return kTraits[static_cast<size_t>(type)].size_bytes; }
bool is_float(Scalar type) { return type >= Scalar::kF16; }
bool is_signed_integer(Scalar type) { return type >= Scalar::kI8 && type <= Scalar::kI64; }

int64_t sign_extended(uint64_t bits, uint32_t size_bytes) {
  const uint32_t shift = 64 - 8 * size_bytes;
  return static_cast<int64_t>(bits << shift) >> shift;
}

double scalar_value(Scalar type, uint64_t bits) {
  if (type == Scalar::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == Scalar::kF16) return half_value(bits);
  if (type == Scalar::kBF16) return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
  if (type == Scalar::kF64) return std::bit_cast<double>(bits);
  if (is_signed_integer(type)) return static_cast<double>(sign_extended(bits, scalar_bytes(type)));
  return static_cast<double>(bits);
}

std::string scalar_text(Scalar type, uint64_t bits) {
  if (type == Scalar::kUnknown) return strf("{:#04x}", bits);
  if (type == Scalar::kBool) return bits != 0 ? "true" : "false";
  if (type == Scalar::kF64) return strf("{}", scalar_value(type, bits));
  if (is_float(type)) return strf("{}", static_cast<float>(scalar_value(type, bits)));
  if (is_signed_integer(type)) return strf("{}", sign_extended(bits, scalar_bytes(type)));
  return strf("{}", bits);
}

}  // namespace vkr
