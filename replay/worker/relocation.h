// Translates the application's device addresses into the addresses of the same bytes in a replay.
#pragma once

#include <deque>

#include "replay/instrument/address_guard.h"
#include "replay/worker/captured_addresses.h"
#include "replay/worker/region_memory.h"

namespace vkr {

class Relocation {
 public:
  Relocation(const CaptureFolder& folder, std::deque<RegionMemory>& regions)
      : capture_(folder.capture()), regions_(regions), captured_(folder) {}

  // Says which bytes are addresses. Only those are relocated.
  const CapturedAddresses& captured() const { return captured_; }

  // Relocates the addresses in the regions' inputs.
  void apply_to_regions() const;
  // Relocates those in `bytes`, which the application had at `offset` in the region.
  void apply(size_t region, uint64_t offset, std::span<uint8_t> bytes) const;
  // Relocates those in the shader's push constants and specialization constants.
  void apply(Shader& shader) const;
  // Relocates those in one of its constants or inline uniform blocks.
  void apply(const Shader& shader, const spirv::AddressRoot& root, std::span<uint8_t> bytes) const;
  // Translates addresses in the output back, so that it can be compared. Wherever the expected
  // output holds an application address and the dispatch stored the matching replay address, the
  // application's address is put in its place.
  void undo(RegionMemory& region) const;
  // Returns the address ranges that a shader is allowed to access.
  std::vector<AddressGuard::Window> windows(bool with_shadows) const;

 private:
  uint64_t replay_address(AddressMap::Place place) const;
  void relocate(std::span<uint8_t> bytes, const std::vector<uint64_t>& offsets) const;

  const Capture& capture_;
  std::deque<RegionMemory>& regions_;
  CapturedAddresses captured_;
};

}  // namespace vkr
