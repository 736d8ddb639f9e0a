// Byte arrays, views of them, and their hashes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace vkr {

using Bytes = std::vector<uint8_t>;
using ByteView = std::span<const uint8_t>;
using Words = std::vector<uint32_t>;

inline ByteView bytes_at(const void* data, size_t size_bytes) {
  return {static_cast<const uint8_t*>(data), size_bytes};
}
inline ByteView bytes_of(std::string_view text) { return bytes_at(text.data(), text.size()); }
inline ByteView bytes_of(const Words& words) { return bytes_at(words.data(), words.size() * 4); }

// With std::ranges::copy, GCC 12 copies a byte at a time.
inline void copy_bytes(ByteView from, uint8_t* to) { std::copy_n(from.data(), from.size(), to); }

// Reads up to eight bytes as a little-endian number.
inline uint64_t bits_of(ByteView bytes) {
  uint64_t bits = 0;
  if (!bytes.empty()) std::memcpy(&bits, bytes.data(), bytes.size() < 8 ? bytes.size() : 8);
  return bits;
}

// Returns the XXH3-64 hash.
uint64_t hash_of(ByteView bytes);
// Returns the XXH3-64 hash as 16 hex digits. This is how a shader is named.
std::string short_hash(ByteView bytes);
// Returns the XXH3-128 hash as 32 hex digits. This is both the name and the checksum of a blob.
std::string long_hash(ByteView bytes);

}  // namespace vkr
