// Gives each byte that a shader may write one 32-bit address, however the shader reaches it: as
// shared memory, through any binding or device address, or as a texel.
#pragma once

#include "replay/instrument/access_path.h"

namespace vkr::races {

// Each texel takes this many addresses, whatever its format.
constexpr uint32_t kTexelBytes = 4;

// The ids of an address, and of a boolean that is false if the access is out of bounds or if
// nothing can write there.
struct Location {
  uint32_t address = 0;
  uint32_t is_valid = 0;
};

class MemoryMap {
 public:
  // `region_addresses` has the device address of each region in the replay, if the shader follows
  // device addresses.
  MemoryMap(const Analysis& analysis, const Capture& capture,
            const std::vector<uint64_t>& region_addresses);

  // Whether something in the dispatch may write the memory that is accessed.
  bool may_be_written(const AccessPath& path) const;
  bool may_be_written(const spirv::Resource& resource) const {
    return resources_.contains(&resource);
  }
  // Returns the variable or the parameter that an image, or a pointer to one, comes from.
  uint32_t root_of_image(uint32_t image) const;
  bool may_image_be_written(uint32_t image) const;
  // The lowest address that may be written outside shared memory.
  uint32_t first_written() const { return first_written_; }
  const std::set<std::string>& not_checked() const { return not_checked_; }

  // Adds the tables and the code that the two functions below rely on.
  void prepare(Instrumenter& instrumenter);
  Location emit_location(const AccessPath& path);
  Location emit_texel(uint32_t image, uint32_t coordinate);

 private:
  struct ImagePlace {
    uint32_t address = 0;
    std::array<uint32_t, 3> extent{};  // Layers count as the next dimension.
  };

  const spirv::Resource* resource_of(const View& view) const;
  std::optional<uint32_t> allocate(uint64_t size_bytes);
  void place_buffers();
  void place_images();
  std::optional<ImagePlace> place_of_image(const View& view);
  uint32_t emit_image_entry(uint32_t image);
  void pass_image_entries();
  Location emit_device_address(uint32_t pointer, uint32_t size);

  const Analysis& analysis_;
  const Capture& capture_;
  const std::vector<uint64_t>& region_addresses_;
  std::set<std::string> not_checked_;
  uint64_t end_ = 0;
  uint32_t first_written_ = UINT32_MAX;
  std::vector<RangeSet> written_;                  // For each region.
  std::map<uint32_t, uint32_t> shared_addresses_;  // By variable.
  std::map<const View*, uint32_t> view_addresses_;
  std::map<const View*, ImagePlace> image_places_;
  // By region, mip level or first byte, and the format of a texel buffer.
  std::map<std::tuple<uint32_t, uint64_t, uint32_t>, std::optional<uint32_t>> level_addresses_;
  std::set<const spirv::Resource*> resources_;

  Instrumenter* out_ = nullptr;
  std::optional<DescriptorTable> addresses_;
  std::optional<DescriptorTable> sizes_;
  // For each image variable, the report's word at which its ImagePlaces start, and their number.
  // One more follows them, which has no texels.
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> image_tables_;
  uint32_t no_image_ = 0;  // The word of an ImagePlace without texels.
  // For each parameter that is an image, the Private variable that holds the word of its place.
  std::map<uint32_t, uint32_t> image_parameters_;
};

spv::StorageClass storage_of(const Analysis& analysis, const AccessPath& path);

}  // namespace vkr::races
