// The application's device addresses, and those of the same bytes in a replay.
#pragma once

#include <deque>

#include "common/base/addresses.h"
#include "replay/engine/region_memory.h"
#include "replay/instrument/address_guard.h"

namespace vkr {

class Relocation {
 public:
  Relocation(const Capture& capture, std::deque<RegionMemory>& regions);

  // Makes each of the application's addresses in `bytes` ours.
  void apply(std::span<uint8_t> bytes) const;
  // To the regions' inputs, where the captured shader may take addresses from.
  void apply_to_regions() const;
  // To the shader's constants.
  void apply(Shader& shader) const;
  // Where a dispatch has stored our address, and the application's is expected, puts that there.
  void undo(RegionMemory& region) const;
  // For the memory that a shader may reach by address.
  std::vector<AddressGuard::Window> windows(bool with_shadows) const;

 private:
  uint64_t ours(AddressMap::Place place) const;

  const Capture& capture_;
  std::deque<RegionMemory>& regions_;
  std::vector<const View*> addressed_;
  AddressMap theirs_;
};

}  // namespace vkr
