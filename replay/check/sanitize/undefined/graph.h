// The shadow computation of the check for undefined values, as a graph.
//
// Each scalar of the shader has a 32-bit shadow word, which says whether the scalar is undefined
// and where that began. A node is one such word. Code is emitted only for the nodes that lie
// between an origin and a use, so a shader without such a path needs no run.
//
// Where two undefined values meet, the larger word wins. A run therefore gives exact results only
// for the highest origin. The host disables that origin and runs again, until none is left.
#pragma once

#include "replay/check/sanitize/undefined/values.h"
#include "replay/instrument/rules.h"

namespace vkr::undefined {

// The fields of a shadow word. The scalar is defined if the word is below kMaybe.
constexpr uint32_t kWrittenBit = 1;  // Set in shadow memory, where 0 means "not written yet".
constexpr uint32_t kUseShift = 3;
constexpr uint32_t kOriginShift = 16;
// How much is undefined: perhaps nothing, some bits or matrix elements, or all of it.
constexpr uint32_t kMaybe = 1U << 14;
constexpr uint32_t kSome = 2U << 14;
constexpr uint32_t kAll = 3U << 14;

using Node = uint32_t;
constexpr Node kDefined = 0;
using Shadow = std::vector<Node>;  // One node for each scalar of a value.

// A way in which an undefined value comes about.
struct Origin {
  FindingKind kind = FindingKind::kUninitialized;
  std::string message;
  std::string subject;  // As in Finding.
  bool in_shared_memory = false;
};

// An undefined constant has no line. Its origin is the first instruction that does more than copy
// it.
enum class UndefinedConstant { kUnset, kShift, kDivision };

class Graph {
 public:
  // Receives the ids of the inputs' words, emits code, and returns the id of the node's word.
  using Emit = std::function<uint32_t(const Words&)>;
  struct PlacedOrigin {
    Origin origin;
    size_t place = 0;
  };
  struct Use {
    std::string text;  // Such as "a branch".
    uint32_t line = 0;
  };

  explicit Graph(const Values& values);

  // Later nodes are emitted before the instruction at `place`.
  void move_to(size_t place) { place_ = place; }
  size_t place() const { return place_; }

  // A node that can be undefined only if an input is.
  Node derive(Shadow inputs, Emit emit);
  // A node that can be undefined whatever its inputs are.
  Node originate(Shadow inputs, Emit emit, bool partly = false);
  // A node that is undefined whenever the boolean that `emit_condition` emits is true.
  Node undefined_if(const Origin& origin, const std::function<uint32_t()>& emit_condition);
  Node undefined_constant(UndefinedConstant kind);
  // A node that is not a shadow word, such as an offset. It is emitted if an emitted node needs it.
  Node helper(Emit emit);
  // Stands for memory. If a node that reads it is emitted, then so are all its writers.
  Node storage();
  void write(Node storage, Shadow inputs, Emit emit);
  // The inputs of a phi are given later, since they may not exist yet.
  Node phi(const Words& predecessors);
  void set_inputs(Node phi, Shadow inputs) { nodes_[phi].inputs = std::move(inputs); }
  Node select(const std::function<uint32_t()>& emit_condition, Node if_true, Node if_false);

  // The node as an instruction sees it that does more than copy it.
  Node read(Node node);
  // A result that depends on all of the inputs.
  Node combine(Shadow inputs);
  // A scalar whose bits are those of the inputs, side by side.
  Node pack(const Shadow& inputs);
  // Some of the input's bits or elements. They may be the defined ones.
  Node take_part(Node whole);
  // The input, after some of its bits or elements were replaced by defined ones.
  Node overwrite_part(Node whole);
  // A result that may or may not depend on the input.
  Node doubt(Node node);
  void use(const Shadow& used, const std::string& text);

  // Returns false, and emits nothing, if no undefined value can reach a use.
  bool emit();
  // Emits the word of an origin at `place`. It is 0 in a run that has disabled the origin.
  uint32_t emit_origin(const Origin& origin, size_t place);
  uint32_t emit_maximum(uint32_t a, uint32_t b);
  uint32_t emit_is_defined(uint32_t word);
  // Lowers `largest` from kAll to kSome, unless `least_extent` is kAll.
  uint32_t emit_packed(uint32_t largest, uint32_t least_extent);
  // The invocation's own words: the origins from kOriginLimit on are disabled, and kLargestUsed is
  // the largest word that has reached a use, together with the number of that use.
  enum State { kOriginLimit, kLargestUsed, kSharedSlot, kSharedStamp, kStateWords };
  uint32_t emit_get(State word);
  void emit_set(State word, uint32_t id);

  // These are known after emit(). Their first entries are placeholders.
  const std::vector<PlacedOrigin>& origins() const { return origins_; }
  const std::vector<Use>& uses() const { return uses_; }

 private:
  // What a node's word can be. There is one more bit for each UndefinedConstant.
  enum Trait : uint32_t { kCanBeUndefined = 1, kCanBePartial = 2, kFirstConstant = 4 };
  enum class Role { kComputed, kCopy, kPhi, kRead, kSupport };
  struct Entry {
    Role role = Role::kComputed;
    size_t place = 0;
    Shadow inputs;
    Emit emit;
    uint32_t traits = 0;
    uint32_t id = 0;
    bool is_needed = false;
  };

  Node add(Role role, Shadow inputs, Emit emit, uint32_t traits = 0);
  void spread_traits();
  bool mark_needed();
  void emit_node(Entry& entry);
  uint32_t emit_extent(uint32_t word);
  uint32_t number_of_use(const std::string& text, size_t place);

  const Analysis& analysis_;
  Instrumenter& code_;
  size_t place_ = 0;
  std::vector<Entry> nodes_{1};
  Shadow use_nodes_;
  uint32_t state_ = 0;
  std::vector<PlacedOrigin> origins_{1};
  std::map<std::pair<std::string, spirv::SourceLine>, uint32_t> origin_numbers_;
  std::vector<Use> uses_{{"a store, a branch or an index"}};
  std::map<std::pair<std::string, uint32_t>, uint32_t> use_numbers_;
};

}  // namespace vkr::undefined
