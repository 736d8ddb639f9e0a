// Instruments a shader to carry the marks of OriginRules from some origins to the harmful uses:
// through arithmetic, composites, variables, calls and subgroup operations.
#pragma once

#include "replay/check/sanitize/arithmetic/mark_report.h"
#include "replay/check/sanitize/arithmetic/mark_routes.h"

namespace vkr {

class MarkTracker {
 public:
  // Adds the code. `origins` are places among MarkRoutes::origins().
  MarkTracker(Instrumenter& instrumenter, const Analysis& analysis, OriginRules& rules,
              const MarkRoutes& routes, const std::vector<size_t>& origins);

  std::vector<MarkArrival> read(const Words& report) const { return report_.read(report); }
  // Whether a value or a variable on the way has too many scalars to be given marks.
  bool has_gaps() const { return has_gaps_; }

 private:
  // A place in the array that holds a node's marks. `offset` is an id, or 0.
  struct Slot {
    uint32_t node = 0;
    uint32_t offset = 0;
  };

  bool has_marks(uint32_t node);
  uint32_t type_of_node(uint32_t node) const;
  uint32_t word_pointer(const Slot& slot, uint32_t position);
  Words load(const Slot& slot, uint32_t count);
  void store(const Slot& slot, const Words& marks);
  std::optional<Slot> slot_at(uint32_t pointer);
  uint32_t count_at(uint32_t pointer) const;

  Words marks_of(uint32_t id);
  uint32_t merged(const Words& marks);
  uint32_t choose(uint32_t condition, uint32_t if_true, uint32_t if_false);
  Words leave_pool(uint32_t value);
  void enter_pool(uint32_t value);

  void visit(const Operation& operation, uint32_t function);
  void visit_call(const Operation& call);
  void visit_use(size_t index);
  Words result_marks(const Operation& operation);
  Words moved_marks(const Operation& operation);
  Words chosen_marks(const Operation& operation);
  Words computed_marks(const Operation& operation);
  void start_marks(const Operation& operation, size_t origin);
  void pass_to_phi(const spirv::Instruction& phi);

  Instrumenter& code_;
  const Analysis& analysis_;
  OriginRules& rules_;
  const spirv::ScalarLayout& layout_;
  const MarkRoutes& routes_;
  std::unordered_set<uint32_t> nodes_;
  MarkReport report_;
  std::unordered_map<uint32_t, Words> marks_;
  // The private array that holds the marks of a variable, a parameter, an OpPhi or a function's
  // result. SPIR-V has no recursion, so one array serves every call.
  std::unordered_map<uint32_t, uint32_t> arrays_;
  bool has_gaps_ = false;
};

}  // namespace vkr
