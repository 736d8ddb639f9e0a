// Instruments a shader to record its stores outside the bound ranges, whether or not the driver
// carries them out. AccessChecks finds these too, but it checks every access and so takes much
// longer to compile.
#pragma once

#include "replay/instrument/access_path.h"

namespace vkr {

// How the stores to one binding leave its bound range.
struct StrayStores {
  // By how many bytes the furthest store passes the end of the range.
  uint32_t past_end_bytes = 0;
  // True if a store has an offset of 2 GiB or more, as a negative index gives.
  bool before_start = false;
};
// The key is the set and the binding.
using StrayStoresByBinding = std::map<std::pair<uint32_t, uint32_t>, StrayStores>;

class StoreBounds {
 public:
  StoreBounds(const Analysis& analysis, const Capture& capture);

  // Whether the shader has no store to check. Stores that robust buffer access makes legal are not
  // checked.
  bool empty() const { return paths_.empty(); }
  // Without `keep_output`, the shader may store zeros, and compiles much faster.
  InstrumentedShader instrument(bool keep_output);
  StrayStoresByBinding read(const Words& report) const;

 private:
  const Analysis& analysis_;
  const Capture& capture_;
  std::vector<AccessPath> paths_;
  // The index of each binding's two words in the report buffer.
  std::map<const spirv::Resource*, uint32_t> words_;
};

}  // namespace vkr
