// Translates the application's device addresses into the addresses of the same bytes in a replay.
#pragma once

#include <deque>

#include "common/base/addresses.h"
#include "replay/engine/region_memory.h"
#include "replay/instrument/address_guard.h"

namespace vkr {

class Relocation {
 public:
  Relocation(const Capture& capture, std::deque<RegionMemory>& regions);

  // Replaces each application address in `bytes` with the replay's address.
  void apply(std::span<uint8_t> bytes) const;
  // Relocates the addresses in those inputs from which the captured shader may load an address.
  void apply_to_regions() const;
  // Relocates the addresses in the shader's push constants and specialization constants.
  void apply(Shader& shader) const;
  // Translates addresses in the output back, so that it can be compared. Wherever the expected
  // output holds an application address and the dispatch stored the matching replay address, the
  // application's address is put in its place.
  void undo(RegionMemory& region) const;
  // Returns the address ranges that a shader is allowed to access.
  std::vector<AddressGuard::Window> windows(bool with_shadows) const;

 private:
  uint64_t replay_address(AddressMap::Place place) const;

  const Capture& capture_;
  std::deque<RegionMemory>& regions_;
  std::vector<const View*> addressed_;
  AddressMap application_addresses_;
};

}  // namespace vkr
