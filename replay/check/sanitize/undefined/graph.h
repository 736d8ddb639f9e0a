// The shadow words of the check for undefined values. A word says whether its scalar is undefined,
// and where that began.
//
// Where two undefined values meet, the larger word wins. A run therefore gives exact results only
// for the highest origin. The host disables that origin and runs again, until none is left.
#pragma once

#include "replay/check/sanitize/shadow/graph.h"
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

using shadow::Node;
using shadow::Shadow;
constexpr Node kDefined = shadow::kClean;

// A way in which an undefined value comes about.
struct Origin {
  FindingKind kind = FindingKind::kUninitialized;
  std::string message;
  std::string subject;  // As in Finding.
  bool in_shared_memory = false;
  const char* value_text = "the undefined value";
};

// An undefined constant has no line. Its origin is the first instruction that does more than copy
// it.
enum class UndefinedConstant { kUnset, kShift, kDivision };

class Graph : public shadow::Graph {
 public:
  // What a node's word can be. There is one bit for each UndefinedConstant.
  enum Trait : uint32_t { kCanBePartial = 2, kFirstConstant = 4 };
  struct PlacedOrigin {
    Origin origin;
    size_t place = 0;
  };
  struct Use {
    std::string text;  // Such as "a branch".
    uint32_t line = 0;
  };

  // Without `finds_origins`, only given_origin() makes a value undefined.
  Graph(Instrumenter& code, const Analysis& analysis, bool finds_origins)
      : shadow::Graph(code), analysis_(analysis), finds_origins_(finds_origins) {}
  bool finds_origins() const { return finds_origins_; }

  // A node that is undefined whenever the boolean that `emit_condition` emits is true.
  Node undefined_if(const Origin& origin, const std::function<uint32_t()>& emit_condition) {
    return finds_origins_ ? given_origin(origin, emit_condition) : kDefined;
  }
  Node given_origin(const Origin& origin, const std::function<uint32_t()>& emit_condition);
  Node undefined_constant(UndefinedConstant kind);

  // The node as an instruction sees it that does more than copy it.
  Node read(Node node);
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
  bool emit_if_needed();
  // Emits the word of an origin at `place`. It is 0 in a run that has disabled the origin.
  uint32_t emit_origin(const Origin& origin, size_t place);
  uint32_t emit_is_defined(uint32_t word);
  // Lowers `largest` from kAll to kSome, unless `least_extent` is kAll.
  uint32_t emit_packed(uint32_t largest, uint32_t least_extent);
  // The invocation's own words: the origins from kOriginLimit on are disabled, and kLargestUsed is
  // the largest word that has reached a use, together with the number of that use.
  enum State { kOriginLimit, kLargestUsed, kSharedSlot, kSharedStamp, kStateWords };
  uint32_t emit_get(State word) { return code_.load_private(state_, code_.constant(word)); }
  void emit_set(State word, uint32_t id) { code_.store_private(state_, code_.constant(word), id); }

  // These are known after emit_if_needed(). Their first entries are placeholders.
  const std::vector<PlacedOrigin>& origins() const { return origins_; }
  const std::vector<Use>& uses() const { return uses_; }

 private:
  uint32_t emit_extent(uint32_t word);
  uint32_t number_of_use(const std::string& text, size_t place);

  const Analysis& analysis_;
  bool finds_origins_;
  uint32_t state_ = 0;
  std::vector<PlacedOrigin> origins_{1};
  std::map<std::pair<std::string, spirv::SourceLine>, uint32_t> origin_numbers_;
  std::vector<Use> uses_{{"a store, a branch or an index"}};
  std::map<std::pair<std::string, uint32_t>, uint32_t> use_numbers_;
};

}  // namespace vkr::undefined
