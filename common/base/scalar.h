// The scalar types that shaders compute with, and their conversion to and from text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vkr {

enum class Scalar {
  kUnknown,
  kBool,
  kU8,
  kU16,
  kU32,
  kU64,
  kI8,
  kI16,
  kI32,
  kI64,
  kF16,
  kBF16,
  kF32,
  kF64
};

// Returns a name such as "f32" or "u8", and "unknown" for kUnknown.
std::string scalar_name(Scalar type);
Scalar parse_scalar_name(std::string_view name);
// A boolean takes four bytes, as it does in a specialization constant. kUnknown takes one byte.
uint32_t scalar_bytes(Scalar type);
bool is_float(Scalar type);
bool is_signed_integer(Scalar type);

int64_t sign_extended(uint64_t bits, uint32_t size_bytes);
double scalar_value(Scalar type, uint64_t bits);
std::string scalar_text(Scalar type, uint64_t bits);
// Returns the bits of a value that is written in decimal, in hexadecimal, or as true or false.
// Hexadecimal gives the bits directly, even for a float. Throws if the value does not fit the type.
uint64_t parse_scalar(Scalar type, std::string_view text);

}  // namespace vkr
