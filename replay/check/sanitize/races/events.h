// What a shader that is instrumented for the race check logs, as plain data.
#pragma once

#include <string>
#include <vector>

#include "common/base/bytes.h"

namespace vkr::races {

// The storage classes that memory semantics tell apart. kExecution is no memory: it stands for the
// order of execution alone, which every barrier gives.
enum MemoryClass : uint8_t { kShared, kBuffer, kImage, kExecution, kClasses };
// Vulkan's scopes, from the narrowest. A queue family counts as the device.
enum Scope : uint8_t { kInvocation, kSubgroup, kWorkgroup, kDevice };

constexpr uint8_t bit_of(MemoryClass memory) { return 1U << memory; }

// An instruction that logs events.
struct Site {
  enum Kind {
    kStart,   // An invocation starts. The event's address is its SubgroupId.
    kStride,  // The event's address is the stride, in bytes, of the next matrix access.
    kAccess,
    kFence,    // OpMemoryBarrier.
    kBarrier,  // OpControlBarrier.
    kArrive,   // The two halves of a split barrier.
    kWait
  };

  Kind kind = kAccess;
  size_t place = 0;  // An index into the module's instructions.
  // Who executes it together: the execution scope of a barrier, or the scope of a matrix.
  Scope execution = kInvocation;
  // The memory scope and semantics of a barrier, a fence or an atomic. The masks hold bit_of().
  Scope scope = kInvocation;
  uint8_t releases = 0;
  uint8_t acquires = 0;

  // The rest describes an access.
  MemoryClass memory = kShared;
  bool written = false;
  bool atomic = false;
  bool observes = false;   // It is an atomic whose result is used.
  bool coherent = false;   // It can pass data between workgroups.
  bool has_value = false;  // It is a plain store, and its events hold a hash of the value.
  uint32_t size_bytes = 0;
  uint32_t lines = 1;       // A matrix has this many rows or columns, each of `size_bytes`.
  std::string name;         // The accessed data, in the shader's words.
  std::string memory_name;  // The same, in words that no compiler changes.

  bool arrives() const { return kind == kBarrier || kind == kArrive; }
  bool waits() const { return kind == kBarrier || kind == kWait; }
  bool ends_phase() const { return waits() && execution >= kWorkgroup; }
};

// One execution of a site by one invocation. A phase is the time between two workgroup barriers.
struct Event {
  uint32_t site = 0;
  // The workgroup's position among the logged ones, times its size, plus LocalInvocationIndex.
  uint32_t invocation = 0;
  // An address of the MemoryMap. For a barrier, the number of accesses in the phase so far.
  uint32_t address = 0;
  // A hash of the stored value, which is 0 for zeros. For a barrier, a hash of the calls and the
  // trips of loops that led to it.
  uint32_t value = 0;
};

// The events of whole workgroups, in the order in which they happened. Accesses may be left out,
// but nothing that orders them is.
struct EventLog {
  std::vector<Event> events;
  uint32_t groups = 0;
  uint32_t group_size = 1;
  bool is_cut_short = false;  // The dispatch went on after the last event.
};

}  // namespace vkr::races
