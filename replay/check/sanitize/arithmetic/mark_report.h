// Records in the report buffer which origins' marks arrive at a harmful use or enter a pool, and
// turns those records into findings.
#pragma once

#include "replay/check/sanitize/arithmetic/origin_rules.h"
#include "replay/check/sanitize/shadow/invocations.h"

namespace vkr {

struct MarkArrival {
  size_t origin = 0;  // An index into the origins that were followed.
  // The first use that it reached. There is none if it entered a pool and was not seen to leave.
  std::optional<size_t> use;
  // The lowest invocation in which it reached a use, or else entered the pool.
  std::optional<Groups> invocation;
  uint64_t count = 0;
};

class MarkReport {
 public:
  // `severe` has a flag for each origin.
  MarkReport(Instrumenter& instrumenter, const Shader& shader, std::vector<bool> severe);

  // The id of an origin's mark.
  uint32_t mark_of(size_t origin);
  // These emit code, unless the mark is known to be 0.
  void emit_arrival(uint32_t mark, size_t use) { emit(mark, 0, use); }
  void emit_entry(uint32_t mark, PoolOrigin pool) { emit(mark, pool, 0); }

  std::vector<MarkArrival> read(const Words& report) const;

 private:
  void emit(uint32_t mark, uint32_t destination, size_t use);
  const uint32_t* record(const Words& report, size_t number, uint32_t destination) const;
  std::optional<size_t> use_after(const Words& report, uint32_t pool, bool is_severe) const;

  Instrumenter& code_;
  std::vector<bool> severe_;
  shadow::InvocationNumbers invocations_;
  uint32_t first_word_ = 0;
  uint32_t function_ = 0;
};

}  // namespace vkr
