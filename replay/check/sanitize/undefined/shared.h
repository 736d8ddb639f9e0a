// The shadow of shared memory. It lives in the report buffer, so that the shader needs no more
// shared memory than before. Each workgroup that is examined has a slot there.
#pragma once

#include "replay/check/sanitize/shadow/memory.h"
#include "replay/check/sanitize/undefined/graph.h"

namespace vkr::undefined {

struct SharedOptions {
  uint64_t max_words = 0;  // For the slots of all workgroups.
  // Also records a stamp for each scalar: which invocation writes it first, and after how many
  // barriers. If a run starts with the stamps of an earlier one, a read that races with that write
  // counts as written. The findings then do not depend on which of the two came first.
  bool with_stamps = false;
};

class SharedShadow {
 public:
  SharedShadow(Graph& graph, Instrumenter& code, const Analysis& analysis, uint64_t all_scalars,
               const SharedOptions& options);

  // `offset` is the id of a number below Array::scalars.
  uint32_t emit_load(const shadow::Memory::Array& array, uint32_t offset);
  void emit_store(const shadow::Memory::Array& array, uint32_t offset, uint32_t word,
                  bool initializes);
  // These follow the last of those. The first makes the shader's barriers order the shadow too,
  // and the second emits what an invocation must do when it starts.
  void extend_barriers();
  void emit_setup();

  // Gives `initial` the stamps that a run has left in `report`.
  void copy_stamps(const Words& report, Words& initial) const;
  std::vector<std::string> not_checked() const;

 private:
  // The shadow of one group of variables.
  struct Area {
    uint32_t scalars = 0;
    uint32_t start = 0;  // In the report buffer.
    uint32_t stamps_start = 0;
  };

  const Area& area_of(const shadow::Memory::Array& array);
  uint32_t emit_position(const Area& area, uint32_t offset);
  void extend_barrier(size_t place);
  bool has_every_group() const { return slots_ == groups_; }
  // The workgroups without a slot share a spare one, and ignore what it holds.
  uint32_t words_of(const Area& area) const {
    return area.scalars * (has_every_group() ? slots_ : slots_ + 1);
  }

  Graph& graph_;
  const Analysis& analysis_;
  Instrumenter& code_;
  bool with_stamps_;
  uint64_t groups_;
  uint32_t slots_;
  std::map<Node, Area> areas_;  // By storage.
};

}  // namespace vkr::undefined
