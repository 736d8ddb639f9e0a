#include "common/base/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/text.h"

namespace vkr {

uint64_t hash_of(ByteView bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string short_hash(ByteView bytes) {
  return strf("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string long_hash(ByteView bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return strf("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace vkr
