// Works out, from the state of a command buffer, what must be copied before and after the dispatch
// that is being recorded.
#pragma once

#include "common/spirv/address_search.h"
#include "layer/capture/snapshot.h"
#include "layer/state/recording.h"

namespace vkr::layer {

// With update-after-bind, descriptor buffers or device addresses in memory, the buffers that a
// dispatch uses are not known until it runs. The snapshot then covers every buffer that it might
// use, and the finished capture keeps those that it could reach.
struct CapturePlan {
  // It lacks its views, regions, labels and occurrence, and what is known of the device.
  Capture capture;
  std::shared_ptr<const ShaderCode> replaced_code;  // For Capture::replaced.
  std::shared_ptr<const ShaderCode> code;
  std::shared_ptr<const spirv::Interface> interface;
  Snapshot snapshot;
  // The descriptors of the bindings that cannot change after recording.
  Resolution fixed;
  // The bindings that may still be written after recording, apart from heaps.
  std::vector<BoundResource> late_bindings;
  // Heaps are read after the dispatch has run, when the buffers that hold its indices are known.
  std::vector<BoundResource> heaps;
  AddressedBuffers addressed;
  // How the shader accesses memory through device addresses, if it does.
  std::optional<spirv::Resource> by_address;
  spirv::AddressLayout address_layout;
  BufferSpan grid;  // The workgroup counts of an indirect dispatch.
  // The rest is for `vkreplay find`.
  std::vector<ResolvedDescriptor> large_inputs;  // Those that a light plan leaves out.
  uint64_t access_key = 0;
  bool may_bind_too_much = false;  // An output may be far larger than what the dispatch writes.

  bool has_all_bindings() const { return heaps.empty() && late_bindings.empty() && !by_address; }

  // The host memory that the copies take.
  uint64_t cost_bytes() const {
    return snapshot.staging_bytes() + fixed.descriptors.size() * sizeof(ResolvedDescriptor);
  }
};

// What the application recorded, where a replacement runs.
struct OwnDispatch {
  Pipeline* pipeline = nullptr;
  Groups groups{};
  Bytes push_constants;
};

// Throws an error that gives the reason if the dispatch cannot be captured exactly. A light plan
// has only what a search for NaNs needs.
CapturePlan plan_capture(Device& device, const Recording& recording, const Grid& grid,
                         const OwnDispatch* replaced, bool is_light);

}  // namespace vkr::layer
