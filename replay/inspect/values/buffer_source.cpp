#include "replay/inspect/values/buffer_source.h"

#include <bit>
#include <random>

#include "common/base/error.h"
#include "common/os/files.h"
#include "replay/inspect/values/npy.h"

namespace vkr {
namespace {

constexpr uint64_t kMaxBufferBytes = 4ULL << 30;

// Floats lie from -1 to 1, and integers from 0 to 255. Bytes of no known type are below 64, so that
// any float among them is finite.
uint64_t random_bits(Scalar type, std::mt19937_64& random) {
  const uint64_t bits = random();
  const double value = static_cast<double>(bits >> 11) / (1ULL << 52) - 1;
  if (type == Scalar::kF64) return std::bit_cast<uint64_t>(value);
  if (!is_float(type))
    return bits % (type == Scalar::kUnknown ? 64 : type == Scalar::kBool ? 2 : 256);
  const auto single = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type != Scalar::kF16) return type == Scalar::kF32 ? single : single >> 16;
  // The exponent of a half has a bias that is 112 less. A value that is too small becomes zero.
  const uint32_t magnitude = single >> 13 & 0x3FFFF;
  return (single >> 16 & 0x8000) | (magnitude >= 113U << 10 ? magnitude - (112U << 10) : 0);
}

Bytes generated_bytes(const std::string& source, Scalar element, uint64_t default_seed) {
  const std::vector<std::string> parts = split(source, ":");
  const bool is_random = parts[0] == "random";
  const std::optional<uint64_t> size_bytes =
      parts.size() > 1 ? parse_unsigned(parts[1]) : std::nullopt;
  const std::optional<uint64_t> seed = parts.size() > 2 ? parse_unsigned(parts[2]) : default_seed;
  if (!size_bytes || !seed || parts.size() > (is_random ? 3 : 2))
    throw Error::bad_input("{} is neither zeros:BYTES nor random:BYTES[:SEED]", source);
  if (*size_bytes > kMaxBufferBytes)
    throw Error::bad_input("{} is larger than the limit of {} bytes", source, kMaxBufferBytes);
  Bytes bytes(*size_bytes);
  std::mt19937_64 random(*seed);
  const uint32_t size = scalar_bytes(element);
  for (uint64_t at = 0; is_random && at + size <= bytes.size(); at += size) {
    const uint64_t bits = random_bits(element, random);
    std::memcpy(&bytes[at], &bits, size);
  }
  return bytes;
}

}  // namespace

bool is_file_source(const std::string& source) {
  return !source.starts_with("zeros:") && !source.starts_with("random:");
}

Bytes read_buffer_source(const std::string& source, Scalar element, uint64_t default_seed) {
  if (!is_file_source(source)) return generated_bytes(source, element, default_seed);
  const std::string file = read_file(source, kMaxBufferBytes);
  if (file.starts_with("PK\3\4") && lower_case(source).ends_with(".npz"))
    throw Error::bad_input(
        "{} is an archive of arrays; write the one that you mean with numpy.save", source);
  if (!is_npy(bytes_of(file)) && !lower_case(source).ends_with(".npy"))
    return {file.begin(), file.end()};
  TypedArray array = parse_npy(bytes_of(file), source);
  // NumPy's defaults are 64 bits wide. Integers of a shader may hold packed values of a narrower
  // type.
  const bool fits =
      is_float(element)
          ? array.type == element || (element == Scalar::kBF16 && array.type == Scalar::kU16)
          : element == Scalar::kUnknown || scalar_bytes(array.type) <= scalar_bytes(element);
  if (!fits)
    throw Error::bad_input(
        "{} holds {} values, and the shader declares {}; convert it with astype, or give its bytes "
        "as a raw file",
        source, scalar_name(array.type), scalar_name(element));
  return std::move(array.bytes);
}

}  // namespace vkr
