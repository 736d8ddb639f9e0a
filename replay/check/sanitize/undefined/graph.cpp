#include "replay/check/sanitize/undefined/graph.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr::undefined {
namespace {

// In the order of UndefinedConstant.
const std::vector<Origin>& origins_of_constants() {
  static const std::vector<Origin> kOrigins{
      {FindingKind::kUninitialized, "a variable is read before it is written",
       "read of private memory"},
      {FindingKind::kShift, "a specialization constant is computed by a shift by the width or more",
       "shift of constants"},
      {FindingKind::kDivision, "a specialization constant is computed by a division by zero",
       "division of constants"}};
  return kOrigins;
}

// The word of an undefined constant that has only been copied so far.
uint32_t marker_of(uint32_t kind) { return 2 * (kind + 1); }

}  // namespace

Node Graph::given_origin(const Origin& origin, const std::function<uint32_t()>& emit_condition) {
  return originate({}, [this, origin, emit_condition, at = place()](const Words&) {
    const uint32_t condition = emit_condition();
    return code_.select(condition, emit_origin(origin, at), code_.constant(0));
  });
}

Node Graph::undefined_constant(UndefinedConstant kind) {
  if (!finds_origins_) return kDefined;
  const auto number = static_cast<uint32_t>(kind);
  return add(
      Role::kCopy, {}, [this, number](const Words&) { return code_.constant(marker_of(number)); },
      kCanBeSet | kFirstConstant << number);
}

Node Graph::read(Node node) {
  if (nodes_[node].role != Role::kCopy && nodes_[node].role != Role::kPhi) return node;
  const Emit emit = [this, node, at = place()](const Words& in) {
    uint32_t word = in[0];
    for (uint32_t kind = 0; kind < origins_of_constants().size(); ++kind) {
      if ((nodes_[node].traits & kFirstConstant << kind) == 0) continue;
      const uint32_t is_marker =
          code_.bool_op(spv::OpIEqual, {word, code_.constant(marker_of(kind))});
      word = code_.select(is_marker, emit_origin(origins_of_constants()[kind], at), word);
    }
    return word;
  };
  return add(Role::kComputed, {node}, emit, 0, ~(kFirstConstant - 1));
}

Node Graph::pack(const Shadow& inputs) {
  if (inputs.size() <= 1 || std::ranges::max(inputs) == kDefined) return combine(inputs);
  const Emit emit = [this](const Words& in) {
    uint32_t largest = code_.constant(0);
    uint32_t least_extent = code_.constant(kAll);
    for (const uint32_t word : in) {
      largest = emit_maximum(largest, word);
      least_extent = code_.minimum(least_extent, emit_extent(word));
    }
    return emit_packed(largest, least_extent);
  };
  return add(Role::kComputed, inputs, emit, kCanBePartial);
}

Node Graph::take_part(Node whole) {
  return derive({whole}, [this, whole](const Words& in) {
    if ((nodes_[whole].traits & kCanBePartial) == 0) return in[0];
    const uint32_t is_partial =
        code_.bool_op(spv::OpIEqual, {emit_extent(in[0]), code_.constant(kSome)});
    return code_.select(is_partial, code_.plus(in[0], kMaybe - kSome), in[0]);
  });
}

Node Graph::overwrite_part(Node whole) { return pack({take_part(whole), kDefined}); }

Node Graph::doubt(Node node) { return take_part(overwrite_part(node)); }

void Graph::use(const Shadow& used, const std::string& text) {
  sink(combine(used), [this, text, at = place()](const Words& in) {
    const uint32_t word = code_.plus(in[0], number_of_use(text, at) << kUseShift);
    emit_set(kLargestUsed, emit_maximum(emit_get(kLargestUsed), word));
  });
}

uint32_t Graph::number_of_use(const std::string& text, size_t place) {
  const uint32_t line = analysis_.flow.line_at(place).line;
  const auto [known, is_new] = use_numbers_.try_emplace({text, line}, 0);
  if (is_new && uses_.size() < kMaybe >> kUseShift) {
    known->second = uses_.size();
    uses_.push_back({text, line});
  }
  return known->second;
}

bool Graph::emit_if_needed() {
  if (!find_needed()) return false;
  state_ = code_.private_words(kStateWords);
  emit();
  return true;
}

uint32_t Graph::emit_origin(const Origin& origin, size_t place) {
  // Unrolled copies of a line share an origin.
  const auto [known, is_new] =
      origin_numbers_.try_emplace({origin.message, analysis_.flow.line_at(place)}, origins_.size());
  if (is_new) origins_.push_back({origin, place});
  if (origins_.size() > UINT32_MAX >> kOriginShift)
    throw Error::could_not("more than {} lines could make one", UINT32_MAX >> kOriginShift);
  const uint32_t is_enabled =
      code_.bool_op(spv::OpULessThan, {code_.constant(known->second), emit_get(kOriginLimit)});
  return code_.select(is_enabled, code_.constant(known->second << kOriginShift | kAll),
                      code_.constant(0));
}

uint32_t Graph::emit_is_defined(uint32_t word) {
  return code_.bool_op(spv::OpULessThan, {word, code_.constant(kMaybe)});
}

uint32_t Graph::emit_extent(uint32_t word) {
  return code_.uint_op(spv::OpBitwiseAnd, {word, code_.constant(kAll)});
}

uint32_t Graph::emit_packed(uint32_t largest, uint32_t least_extent) {
  const uint32_t all = code_.constant(kAll);
  const uint32_t claims_all = code_.bool_op(spv::OpIEqual, {emit_extent(largest), all});
  const uint32_t is_mixed = code_.bool_op(spv::OpINotEqual, {least_extent, all});
  const uint32_t lowers = code_.bool_op(spv::OpLogicalAnd, {claims_all, is_mixed});
  return code_.select(lowers, code_.plus(largest, kSome - kAll), largest);
}

}  // namespace vkr::undefined
