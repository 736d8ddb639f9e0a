// The contents that `create` gives a binding: a .npy file, a raw file, zeros or random values.
#pragma once

#include <optional>

#include "replay/inspect/values/npy.h"

namespace vkr {

struct BufferSource {
  enum Kind { kArray, kRaw, kZeros, kRandom };

  std::string text;  // As the user gave it.
  Kind kind = kRaw;
  TypedArray array;  // Of a raw file, only the bytes are set.
  // Of zeros and random values: a size in bytes, or an image's extent with the width first.
  std::vector<uint64_t> lengths;
  std::optional<uint64_t> seed;

  bool is_generated() const { return kind == kZeros || kind == kRandom; }
};

// `text` is FILE, raw:FILE, zeros:SIZE or random:SIZE[:SEED]. Without raw:, this throws for a file
// that is in a format other than .npy.
BufferSource read_buffer_source(const std::string& text);

// `unit_bytes` is the size of what the lengths count. `element` may be unknown.
Bytes generated_bytes(const BufferSource& source, uint64_t unit_bytes, Scalar element,
                      uint64_t default_seed);

// Where in the text of a source its file's path starts, if it names a file.
std::optional<size_t> path_position(const std::string& text);

}  // namespace vkr
