// Finds the bytes that a dispatch stores to, by sending its stores to shadow buffers.
#pragma once

#include "replay/instrument/shadow_stores.h"
#include "replay/instrument/store_bounds.h"
#include "replay/worker/replayer.h"

namespace vkr {

// The bytes that a dispatch stores to, whether or not the stores change their values.
struct Footprint {
  Coverage written;
  bool reads_what_it_writes = false;
  // Why some stores could not be tracked. It is empty if `written` is complete.
  std::string why_incomplete;
  // A region in which the dispatch stores past the end of a bound range, if there is one.
  std::optional<size_t> overrun_region;
  // This is filled in only under StoreCheck::kBounds.
  StrayStoresByBinding stray_stores;
  // The stores to Capture::scratch, which are not in `written`. It may be empty.
  Coverage to_scratch;

  uint64_t size_bytes() const;
  WrittenDigest digest(size_t region) const;
};

// kBounds also checks each store against its bound range. That costs one more, small pipeline,
// unless the shader reads what it writes and so needs one anyway.
enum class StoreCheck { kNone, kBounds };
Footprint find_footprint(Replayer& replayer, const Program& program,
                         StoreCheck check = StoreCheck::kNone);

// Has the driver compile that small pipeline, so that it is in the driver's cache when the shader
// is checked. Call this on another thread while the shader itself compiles.
void precompile_store_check(Replayer& replayer, const Shader& shader);
// Whether it is worth compiling an instrumented form of the shader before it is needed.
bool can_precompile(const Replayer& replayer, const Shader& shader);

// Whether find_shadowed_bytes() sees the accesses to this binding.
bool can_shadow(const spirv::Resource& resource);
// Returns the bytes that the shader accesses in this way, in the regions that it may write.
//  `wanted` can leave bindings out.
// If `regions` is not empty, the regions in which it has bytes are looked at instead. `places` is
// as for add_shadow_stores().
Coverage find_shadowed_bytes(Replayer& replayer, const Program& program, Shadowed accesses,
                             const std::function<bool(const spirv::Resource&)>& wanted = {},
                             const Coverage& regions = {}, const std::set<size_t>& places = {});

// The memory that may have to be prepared before each timed dispatch.
struct MemoryEffects {
  Coverage written;
  // Output that is not input, in regions where the application's earlier results may still lie. It
  // is empty unless it comes from Checker::effects().
  Coverage stale;

  static MemoryEffects of(const Program& program, const Footprint& footprint);
  void add(const MemoryEffects& other);
};

}  // namespace vkr
