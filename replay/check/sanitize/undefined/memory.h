// What the check for undefined values adds to the shadow of memory. A word is 0 until its scalar is
// written, and a read of such a scalar is an origin.
#pragma once

#include "replay/check/sanitize/undefined/shared.h"
#include "replay/check/sanitize/undefined/variables.h"
#include "replay/instrument/access_path.h"

namespace vkr::undefined {

class Memory : public shadow::Memory {
 public:
  Memory(Graph& graph, Instrumenter& code, const Analysis& analysis, const SharedOptions& options)
      : shadow::Memory(graph, code, analysis),
        variables(*this, analysis),
        shared(graph, code, analysis, variables.shared_scalars(), options),
        graph_(graph) {}

  // These add nodes for the instruction that the graph is at. A `pointer` must have a shadow.
  Shadow read(uint32_t pointer) { return load(pointer, if_unwritten(pointer)); }
  Node load_matrix(uint32_t pointer, const MatrixLayout& layout);
  void store_matrix(uint32_t pointer, const MatrixLayout& layout, Node matrix);

  const Variables variables;
  SharedShadow shared;

 private:
  uint32_t emit_load(const Array& array, uint32_t offset) override;
  void emit_store(const Array& array, uint32_t offset, uint32_t word, bool replaces) override;
  // The word that stands for a scalar that has not been written.
  Node if_unwritten(uint32_t pointer);
  uint32_t emit_matrix_call(bool stores, uint32_t pointer, const MatrixLayout& layout,
                            uint32_t word);
  uint32_t matrix_function(const Array& array, bool stores);

  Graph& graph_;
  std::map<std::pair<Node, bool>, uint32_t> matrix_functions_;  // By storage and direction.
};

}  // namespace vkr::undefined
