// The shadow of shared, private and function memory, with one word for each scalar. A read of a
// scalar that has not been written is an origin of undefined values.
#pragma once

#include "replay/check/sanitize/undefined/shared.h"
#include "replay/check/sanitize/undefined/variables.h"
#include "replay/instrument/access_path.h"

namespace vkr::undefined {

// A value with more scalars than this is taken to be defined.
constexpr uint32_t kMaxValueScalars = 1024;

// Each function adds nodes for the instruction that the graph is at. A `pointer` must be one that
// Variables::find() knows.
class Memory {
 public:
  Memory(Graph& graph, const Values& values, const Variables& variables, SharedShadow& shared);

  // Whether the pointer selects one element of a cooperative matrix. Its loads and stores then
  // access the word of the whole matrix.
  bool is_in_matrix(uint32_t pointer) const;
  Shadow load(uint32_t pointer);
  // `initializes` is false for an atomic operation that builds on the old value.
  void store(uint32_t pointer, const Shadow& shadow, bool initializes = true);
  Node load_matrix(uint32_t pointer, const MatrixLayout& layout);
  void store_matrix(uint32_t pointer, const MatrixLayout& layout, Node matrix);
  void pass_pointer(uint32_t pointer, uint32_t parameter);
  // Marks a function's variables as unwritten, since an earlier call may have written them.
  void enter_function(uint32_t function);

  // Carries the shadow of a parameter or of a function's result. `id` is that of the parameter or
  // the function.
  void send(uint32_t id, const Shadow& shadow);
  Shadow receive(uint32_t id, uint32_t scalars);

 private:
  // The shadow of a group of variables. It is declared when code first needs it.
  struct Array {
    Node storage = kDefined;
    uint32_t scalars = 0;
    bool is_shared = false;
    uint32_t variable = 0;
    std::optional<SharedShadow::Area> area;
    uint32_t matrix_load = 0;  // The ids of added functions.
    uint32_t matrix_store = 0;
  };

  Array& array_of(uint32_t pointer);
  Array& channel(uint32_t id, uint32_t scalars);
  uint32_t scalars_at(uint32_t pointer) const;
  std::optional<Origin> origin_of_read(uint32_t pointer) const;
  void declare(Array& array);
  uint32_t emit_offset(uint32_t pointer);
  // The offset of an access, limited so that the access stays within the array.
  Node offset_node(uint32_t pointer);
  uint32_t emit_load(Array& array, uint32_t offset);
  void emit_store(Array& array, uint32_t offset, uint32_t word, bool initializes = true);
  uint32_t emit_or_if_unwritten(uint32_t word, uint32_t origin);
  void emit_fill(Array& array, uint32_t offset, uint32_t scalars, uint32_t word);
  uint32_t emit_matrix_call(uint32_t function, uint32_t pointer, const MatrixLayout& layout,
                            uint32_t word);
  uint32_t matrix_function(Array& array, bool stores);

  Graph& graph_;
  const Values& values_;
  const Variables& variables_;
  SharedShadow& shared_;
  Instrumenter& code_;
  std::map<uint32_t, Array> arrays_;    // By group.
  std::map<uint32_t, Array> channels_;  // By parameter or function.
};

}  // namespace vkr::undefined
