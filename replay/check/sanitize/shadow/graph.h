// The code that computes shadow words, as a graph.
//
// A check that follows values gives each scalar of the shader a 32-bit shadow word. The word is 0
// unless the value comes from an origin, such as an overflow. Where two words meet, the larger is
// kept. A node is one such word. Code is emitted only for the nodes that lie between an origin and
// a sink, so a shader without such a path needs no run.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr::shadow {

using Node = uint32_t;
constexpr Node kClean = 0;         // Its word is always 0.
using Shadow = std::vector<Node>;  // One node for each scalar of a value.

inline Node node_at(const Shadow& shadow, size_t index) {
  return index < shadow.size() ? shadow[index] : kClean;
}

class Graph {
 public:
  // Receives the ids of the inputs' words, emits code, and returns the id of the node's word. It
  // may return 0 for a word that is always 0.
  using Emit = std::function<uint32_t(const Words&)>;
  // The same for a node that has no word.
  using Effect = std::function<void(const Words&)>;

  explicit Graph(Instrumenter& code) : code_(code) {}

  // Later nodes are emitted before the instruction at `place`.
  void move_to(size_t place) { place_ = place; }
  size_t place() const { return place_; }

  // A node whose word is 0 if those of all its inputs are.
  Node derive(Shadow inputs, Emit emit);
  // A node whose word can be set whatever its inputs are.
  Node originate(Shadow inputs, Emit emit, uint32_t traits = 0);
  // A node that is not a shadow word, such as an offset. It is emitted if an emitted node needs it.
  Node helper(Emit emit) { return add(Role::kSupport, {}, std::move(emit)); }
  // Stands for memory. If a node that reads it is emitted, then so are all its writers.
  Node storage() { return helper({}); }
  void write(Node storage, Shadow inputs, const Effect& effect = {});
  // The inputs of a phi are given later, since they may not exist yet.
  Node phi(const Words& predecessors);
  void set_inputs(Node phi, Shadow inputs) { nodes_[phi].inputs = std::move(inputs); }
  Node select(const std::function<uint32_t()>& emit_condition, Node if_true, Node if_false);
  // A result that depends on all of the inputs.
  Node combine(Shadow inputs);
  // A place where a word is reported.
  void sink(Node node, const Effect& effect);

  // Finds the nodes between origins and sinks. Returns false if there are none.
  bool find_needed();
  bool is_needed(Node node) const { return nodes_[node].is_needed; }
  // Adds the code of those nodes to the shader.
  void emit();
  uint32_t emit_maximum(uint32_t a, uint32_t b);

 protected:
  // A trait says what a node's word can be. It passes to all users of the node, except to those
  // that list it in `ended_traits`. A check may define more.
  static constexpr uint32_t kCanBeSet = 1;
  enum class Role { kComputed, kCopy, kPhi, kSupport };
  struct Entry {
    Role role = Role::kComputed;
    size_t place = 0;
    Shadow inputs;
    Emit emit;
    uint32_t traits = 0;
    uint32_t ended_traits = 0;
    uint32_t id = 0;
    bool is_needed = false;
  };

  Node add(Role role, Shadow inputs, Emit emit, uint32_t traits = 0, uint32_t ended_traits = 0);

  Instrumenter& code_;
  std::vector<Entry> nodes_{1};

 private:
  void spread_traits();

  size_t place_ = 0;
  Shadow sinks_;
};

}  // namespace vkr::shadow
