// The shadow of shared, private and function memory, with one word for each scalar.
#pragma once

#include "replay/check/sanitize/shadow/graph.h"

namespace vkr::shadow {

// A value with more scalars than this has no shadow.
constexpr uint32_t kMaxValueScalars = 1024;

class Memory {
 public:
  // The words of a group of variables. Those that one pointer parameter may point to form a group.
  struct Array {
    Node storage = kClean;
    uint32_t scalars = 0;
    bool is_shared = false;
    const char* obstacle = nullptr;  // Why the group has no shadow, or null.
  };
  // A variable or a pointer parameter.
  struct Root {
    uint32_t group = 0;     // The id of the root that stands for the group.
    uint32_t type = 0;      // The type that it points to.
    uint32_t function = 0;  // 0 for a global variable.
    bool is_parameter = false;
    uint32_t offset = 0;  // For a variable, the number of the group's scalars before it.
  };

  Memory(Graph& graph, Instrumenter& code, const Analysis& analysis);
  virtual ~Memory() = default;

  // Whether the id is a pointer into shared, private or function memory.
  bool is_local(uint32_t id) const;
  // Returns null unless the id points into a root.
  const spirv::PointerPath* find(uint32_t id) const;
  bool has_shadow(uint32_t id) const;
  const std::map<uint32_t, Root>& roots() const { return roots_; }

  // The functions below take a `pointer` that find() knows.
  const Array& array_of(uint32_t pointer) const { return arrays_.at(root_of(pointer).group); }
  void exclude(uint32_t pointer, const char* why) {
    arrays_[root_of(pointer).group].obstacle = why;
  }
  uint32_t scalars_at(uint32_t pointer) const;
  // Whether the pointer selects one element of a cooperative matrix. Its loads and stores then
  // access the word of the whole matrix.
  bool is_in_matrix(uint32_t pointer) const;

  // These add nodes for the instruction that the graph is at. A loaded word that is 0 is replaced
  // by that of `if_zero`. `replaces` is false for an atomic operation that builds on the old value.
  Shadow load(uint32_t pointer, Node if_zero = kClean);
  void store(uint32_t pointer, const Shadow& shadow, bool replaces = true);
  // Sets the words of a private or function variable to 0.
  void clear(uint32_t variable);
  void pass_pointer(uint32_t pointer, uint32_t parameter);
  // These carry the shadow of a parameter or of a function's result. `id` is that of the parameter
  // or the function. SPIR-V has no recursion, so one array serves every call.
  void send(uint32_t id, const Shadow& shadow);
  Shadow receive(uint32_t id, uint32_t scalars);

 protected:
  // These use private memory. A check that follows values through shared memory overrides them.
  virtual uint32_t emit_load(const Array& array, uint32_t offset);
  virtual void emit_store(const Array& array, uint32_t offset, uint32_t word, bool replaces);
  uint32_t emit_offset(uint32_t pointer);
  uint32_t emit_or_if_zero(uint32_t word, uint32_t other);

  Instrumenter& code_;
  const Analysis& analysis_;

 private:
  void find_pointers();
  void form_groups();
  const Root& root_of(uint32_t pointer) const { return roots_.at(pointers_.at(pointer).root); }
  const Array& channel(uint32_t id, uint32_t scalars);
  // The offset of an access, limited so that the access stays within the array.
  Node offset_node(uint32_t pointer);
  uint32_t variable_of(const Array& array);
  void emit_for_each(uint32_t offset, uint32_t scalars, const std::function<void(uint32_t)>& body);

  Graph& graph_;
  std::map<uint32_t, Root> roots_;
  std::unordered_map<uint32_t, spirv::PointerPath> pointers_;
  std::map<uint32_t, Array> arrays_;    // By group.
  std::map<uint32_t, Array> channels_;  // By parameter or function.
  std::map<Node, uint32_t> variables_;  // By storage. Each is declared when code first needs it.
};

}  // namespace vkr::shadow
