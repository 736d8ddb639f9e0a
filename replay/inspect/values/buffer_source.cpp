#include "replay/inspect/values/buffer_source.h"

#include <bit>
#include <random>

#include "common/base/error.h"
#include "common/os/files.h"
#include "replay/inspect/values/file_formats.h"

namespace vkr {
namespace {

constexpr uint64_t kMaxBufferBytes = 4ULL << 30;
constexpr std::string_view kRawPrefix = "raw:";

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

BufferSource parse_generated(const std::string& text) {
  const std::vector<std::string> parts = split(text, ":");
  BufferSource source{text, parts[0] == "random" ? BufferSource::kRandom : BufferSource::kZeros};
  const auto number = [&](const std::string& digits) {
    const std::optional<uint64_t> value = parse_unsigned(digits);
    if (!value || parts.size() > (source.kind == BufferSource::kRandom ? 3 : 2))
      throw Error::bad_input(
          "{} is neither zeros:BYTES nor random:BYTES[:SEED]; an image has WIDTHxHEIGHT in place "
          "of BYTES",
          text);
    return *value;
  };
  const std::string size = parts.size() > 1 ? parts[1] : "";
  // A hexadecimal size has an x too.
  const std::vector<std::string> lengths = split(size, "xX,");
  if (parse_unsigned(size) || lengths.size() < 2)
    source.lengths = {number(size)};
  else
    for (const std::string& length : lengths) source.lengths.push_back(number(length));
  if (parts.size() > 2) source.seed = number(parts[2]);
  return source;
}

}  // namespace

std::optional<size_t> path_position(const std::string& text) {
  if (text.starts_with("zeros:") || text.starts_with("random:")) return std::nullopt;
  return text.starts_with(kRawPrefix) ? kRawPrefix.size() : 0;
}

BufferSource read_buffer_source(const std::string& text) {
  const std::optional<size_t> position = path_position(text);
  if (!position) return parse_generated(text);
  const std::string file = read_file(text.substr(*position), kMaxBufferBytes);
  if (*position == 0) {
    if (is_npy(bytes_of(file)) || lower_case(text).ends_with(".npy"))
      return {text, BufferSource::kArray, parse_npy(bytes_of(file), text)};
    expect_raw_bytes(text, file);
  }
  return {text, BufferSource::kRaw, {.bytes = {file.begin(), file.end()}}};
}

Bytes generated_bytes(const BufferSource& source, uint64_t unit_bytes, Scalar element,
                      uint64_t default_seed) {
  uint64_t size_bytes = unit_bytes;
  for (const uint64_t length : source.lengths) {
    if (length != 0 && size_bytes > kMaxBufferBytes / length)
      throw Error::bad_input("{} is larger than the limit of {} bytes", source.text,
                             kMaxBufferBytes);
    size_bytes *= length;
  }
  Bytes bytes(size_bytes);
  if (source.kind == BufferSource::kZeros) return bytes;
  std::mt19937_64 random(source.seed.value_or(default_seed));
  const uint32_t size = scalar_bytes(element);
  for (uint64_t at = 0; at + size <= bytes.size(); at += size) {
    const uint64_t bits = random_bits(element, random);
    std::memcpy(&bytes[at], &bits, size);
  }
  return bytes;
}

}  // namespace vkr
