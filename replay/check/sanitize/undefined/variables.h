// Finds the reads of shared, private and function memory that may come before a write, and the
// variables for which that cannot be checked.
#pragma once

#include "replay/check/sanitize/shadow/memory.h"

namespace vkr::undefined {

class Variables {
 public:
  // Excludes from `memory` the variables that cannot be checked.
  Variables(shadow::Memory& memory, const Analysis& analysis);

  bool may_be_unwritten(size_t place, uint32_t root) const {
    return unwritten_reads_.contains({place, root});
  }
  // Whether what an earlier call of its function wrote could be taken for a write to the variable.
  bool needs_clearing(uint32_t variable) const;
  uint64_t shared_scalars() const;
  std::vector<std::string> not_checked() const;

 private:
  struct Group {
    bool has_initializer = false;
    bool has_unwritten_reads = false;
    bool is_passed_unwritten = false;
  };
  struct Access {
    enum Kind { kRead, kWholeWrite, kPassed };
    Kind kind;
    size_t block;
    size_t place;
  };

  void note_accesses(size_t block, size_t place);
  void note_call(size_t block, size_t place);
  void find_unwritten_reads(uint32_t root);

  shadow::Memory& memory_;
  const Analysis& analysis_;
  std::map<uint32_t, Group> groups_;
  std::map<uint32_t, std::vector<Access>> accesses_;  // By root, in the module's order.
  std::map<size_t, std::vector<size_t>> calls_;       // The places of each block's calls.
  std::set<std::pair<size_t, uint32_t>> unwritten_reads_;
};

}  // namespace vkr::undefined
