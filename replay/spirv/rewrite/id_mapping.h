// Runs a shader's entry point with other ids than the launch has given to the invocation.
#pragma once

#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {

// The ids of three unsigned values, for x, y and z.
using Components = std::array<uint32_t, 3>;

// Throws if the order or the number of workgroups may matter to the shader, or if its grid is not
// known when it is recorded and `changes_grid`.
void expect_free_workgroups(const RewriteInput& input, bool changes_grid);

class IdMapping {
 public:
  // What the original code is to see.
  struct Ids {
    Components workgroup;
    Components local;
    Components global;
    Components workgroup_count;
  };

  // Makes the original code read its ids from Private variables.
  IdMapping(Rewriter& out, const Analysis& analysis);

  // These emit code. The first gives the ids of the launch.
  Components launched(spv::BuiltIn which);
  // The ids of this invocation in another workgroup of the same size.
  Ids in_workgroup(const Components& workgroup, const Components& workgroup_count);
  void run_original(const Ids& ids);
  // The new entry point, whose code `body` emits.
  void wrap(const std::function<void()>& body);

 private:
  Rewriter& out_;
  Groups size_;
  std::map<spv::BuiltIn, uint32_t> variables_;  // For the built-ins that the shader loads.
};

// Covers a count with larger or smaller pieces.
struct Cover {
  // The workgroups along `axis`, as pieces of `old_size`, are to be covered by pieces of
  // `new_size`.
  Cover(Rewriter& out, uint32_t axis, uint32_t old_size, uint32_t new_size);

  // Emits the old total, given the id of the new count.
  uint32_t total(uint32_t new_count) const;
  // Emits whether `position` lies within that total.
  uint32_t is_within(uint32_t position, uint32_t total) const;

  Rewriter& out;
  uint32_t new_size;
  uint32_t excess = 0;  // The id of what the new pieces cover too much, or 0 if that is never any.
};

}  // namespace vkr
