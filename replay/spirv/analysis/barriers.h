// The kinds of barrier instructions. A split barrier is an arrival, and later a wait for the other
// invocations' arrivals.
#pragma once

#include <cstdint>
#include <spirv/unified1/spirv.hpp>

namespace vkr::spirv {

constexpr uint32_t kControlBarrierArrive = spv::OpControlBarrierArriveINTEL;
constexpr uint32_t kControlBarrierWait = spv::OpControlBarrierWaitINTEL;

constexpr bool waits_for_others(uint32_t op) {
  return op == spv::OpControlBarrier || op == kControlBarrierWait;
}
// These have the operands Execution, Memory and Semantics.
constexpr bool is_control_barrier(uint32_t op) {
  return waits_for_others(op) || op == kControlBarrierArrive;
}
constexpr bool is_barrier(uint32_t op) {
  return is_control_barrier(op) || op == spv::OpMemoryBarrier;
}

}  // namespace vkr::spirv
