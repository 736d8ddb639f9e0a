// Decides which logged accesses Vulkan's memory model orders.
//
// One access is ordered before another if its invocation releases it, and the other invocation
// learns of that release at a control barrier or through atomics. So it is enough to know, for each
// access, its first release and what its invocation had learnt before it. Which atomic an
// invocation read is not followed, so a doubtful pair counts as ordered.
#pragma once

#include <array>

#include "replay/check/sanitize/races/events.h"

namespace vkr::races {

constexpr uint32_t kNever = UINT32_MAX;

// When other invocations can first learn of an access.
struct Release {
  uint32_t phase = kNever;  // The workgroup can, after this phase.
  uint32_t step = kNever;   // The subgroup can, at this step.
  // The time of the atomic that tells the workgroup, and of the one that tells the device.
  std::array<uint32_t, 2> time{kNever, kNever};
};

struct OrderedAccess {
  uint32_t site = 0;
  uint32_t invocation = 0;  // The first of its scope, for a cooperative matrix.
  uint32_t group = 0;
  uint32_t subgroup = 0;
  uint32_t address = 0;
  uint32_t stride_bytes = 0;  // Between the lines of a matrix.
  uint32_t value = 0;
  uint32_t time = 0;  // The index of its event.
  uint32_t phase = 0;
  // Numbers the last control barrier at which the invocation met others of its subgroup.
  uint32_t step = 0;
  // The widest scope at which the invocation had read an atomic, and had acquired through one.
  Scope observed = kInvocation;
  Scope acquired = kInvocation;
  Scope announces = kInvocation;  // For an atomic write, the scope of the release before it.
  Release memory;
  Release execution;
};

// With `implicit_acquire`, reading an atomic acquires without a barrier, as GLSL's own model has it
// for coherent memory.
std::vector<OrderedAccess> order_accesses(const std::vector<Site>& sites, const EventLog& log,
                                          bool implicit_acquire);

enum class Order {
  kNone,
  kNotCoherent,  // They would be ordered if both were coherent.
  kOrdered
};
Order order_between(const std::vector<Site>& sites, const OrderedAccess& a, const OrderedAccess& b);

}  // namespace vkr::races
