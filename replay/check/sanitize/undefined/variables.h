// Finds the variables in shared, private and function memory, the pointers into them, and the reads
// that may come before a write.
#pragma once

#include "replay/check/sanitize/undefined/values.h"

namespace vkr::undefined {

class Variables {
 public:
  // Variables that one pointer parameter may point to form a group, and share one shadow array.
  struct Group {
    bool is_shared = false;
    uint32_t scalars = 0;
    bool has_initializer = false;
    bool has_unwritten_reads = false;
    bool is_passed_unwritten = false;
    // Why the group cannot be checked, or null.
    const char* obstacle = nullptr;
  };
  // A variable or a pointer parameter.
  struct Root {
    uint32_t group = 0;     // The id of the root that stands for the group.
    uint32_t type = 0;      // The type that it points to.
    uint32_t function = 0;  // 0 for a global variable.
    bool is_parameter = false;
    uint32_t offset = 0;  // For a variable, the number of the group's scalars before it.
  };

  explicit Variables(const Values& values);

  // Whether the id is a pointer into shared, private or function memory.
  bool is_local(uint32_t id) const;
  // Returns null unless the id points into a group that can be checked.
  const spirv::PointerPath* find(uint32_t id) const;
  const std::map<uint32_t, Root>& roots() const { return roots_; }
  const Group& group_of(uint32_t root) const { return groups_.at(roots_.at(root).group); }
  bool may_be_unwritten(size_t place, uint32_t root) const {
    return unwritten_reads_.contains({place, root});
  }
  uint64_t shared_scalars() const;
  std::vector<std::string> not_checked() const;

 private:
  struct Access {
    enum Kind { kRead, kWholeWrite, kPassed };
    Kind kind;
    size_t block;
    size_t place;
  };

  void find_pointers();
  void note_accesses(size_t block, size_t place);
  void note_call(size_t block, size_t place);
  uint32_t leader_of(uint32_t root) const;
  void form_groups();
  void find_unwritten_reads(uint32_t root);

  const Values& values_;
  const Analysis& analysis_;
  std::map<uint32_t, Root> roots_;
  std::map<uint32_t, Group> groups_;
  std::unordered_map<uint32_t, spirv::PointerPath> pointers_;
  std::map<uint32_t, std::vector<Access>> accesses_;  // By root, in the module's order.
  std::map<uint32_t, const char*> obstacles_;         // By root.
  std::map<size_t, std::vector<size_t>> calls_;       // The places of each block's calls.
  std::set<std::pair<size_t, uint32_t>> unwritten_reads_;
};

}  // namespace vkr::undefined
