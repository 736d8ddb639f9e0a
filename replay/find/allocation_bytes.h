// Bytes of the application's allocations, and where a capture has them.
#pragma once

#include "common/format/capture_folder.h"

namespace vkr {

// The key is an allocation_id().
using AllocationBytes = std::map<uint64_t, RangeSet>;

AllocationBytes bytes_in_allocations(const Capture& capture, const Coverage& bytes);
Coverage bytes_in_regions(const Capture& capture, const AllocationBytes& bytes);
// Names the first of the bytes, as in "byte 64 of set 0 binding 2".
std::string place_in_capture(const CaptureFolder& folder, const Coverage& bytes);

}  // namespace vkr
