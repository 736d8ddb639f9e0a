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

bool is_all_defined(const Shadow& shadow) {
  return std::ranges::all_of(shadow, [](Node node) { return node == kDefined; });
}

}  // namespace

Graph::Graph(const Values& values) : analysis_(values.analysis), code_(values.code) {}

Node Graph::add(Role role, Shadow inputs, Emit emit, uint32_t traits) {
  nodes_.push_back({role, place_, std::move(inputs), std::move(emit), traits});
  return nodes_.size() - 1;
}

Node Graph::derive(Shadow inputs, Emit emit) {
  if (is_all_defined(inputs)) return kDefined;
  return add(Role::kComputed, std::move(inputs), std::move(emit));
}

Node Graph::originate(Shadow inputs, Emit emit, bool partly) {
  return add(Role::kComputed, std::move(inputs), std::move(emit),
             partly ? kCanBeUndefined | kCanBePartial : kCanBeUndefined);
}

Node Graph::undefined_if(const Origin& origin, const std::function<uint32_t()>& emit_condition) {
  return originate({}, [this, origin, emit_condition, place = place_](const Words&) {
    const uint32_t condition = emit_condition();
    return code_.select(condition, emit_origin(origin, place), code_.constant(0));
  });
}

Node Graph::undefined_constant(UndefinedConstant kind) {
  const auto number = static_cast<uint32_t>(kind);
  return add(
      Role::kCopy, {}, [this, number](const Words&) { return code_.constant(marker_of(number)); },
      kCanBeUndefined | kFirstConstant << number);
}

Node Graph::helper(Emit emit) { return add(Role::kSupport, {}, std::move(emit)); }

Node Graph::storage() {
  return helper([](const Words&) { return 0U; });
}

void Graph::write(Node storage, Shadow inputs, Emit emit) {
  const Node writer = add(Role::kSupport, std::move(inputs), std::move(emit));
  nodes_[storage].inputs.push_back(writer);
}

Node Graph::phi(const Words& predecessors) {
  const Node node = nodes_.size();
  return add(Role::kPhi, {}, [this, node, predecessors](const Words& inputs) {
    Words operands{code_.uint_type(), nodes_[node].id};
    for (size_t i = 0; i < inputs.size(); ++i)
      operands.insert(operands.end(), {inputs[i], predecessors[i]});
    code_.statement(spv::OpPhi, operands);
    return nodes_[node].id;
  });
}

Node Graph::select(const std::function<uint32_t()>& emit_condition, Node if_true, Node if_false) {
  if (if_true == if_false) return if_true;
  return add(Role::kCopy, {if_true, if_false}, [this, emit_condition](const Words& in) {
    return code_.select(emit_condition(), in[0], in[1]);
  });
}

Node Graph::read(Node node) {
  if (nodes_[node].role != Role::kCopy && nodes_[node].role != Role::kPhi) return node;
  return add(Role::kRead, {node}, [this, node, place = place_](const Words& in) {
    uint32_t word = in[0];
    for (uint32_t kind = 0; kind < origins_of_constants().size(); ++kind) {
      if ((nodes_[node].traits & kFirstConstant << kind) == 0) continue;
      const uint32_t is_marker =
          code_.bool_op(spv::OpIEqual, {word, code_.constant(marker_of(kind))});
      word = code_.select(is_marker, emit_origin(origins_of_constants()[kind], place), word);
    }
    return word;
  });
}

Node Graph::combine(Shadow inputs) {
  std::erase(inputs, kDefined);
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  if (inputs.size() == 1) return inputs[0];
  return derive(std::move(inputs), [this](const Words& in) {
    uint32_t largest = code_.constant(0);
    for (const uint32_t word : in) largest = emit_maximum(largest, word);
    return largest;
  });
}

Node Graph::pack(const Shadow& inputs) {
  if (inputs.size() == 1 || is_all_defined(inputs)) return combine(inputs);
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
  const Node node = derive({combine(used)}, [this, text, place = place_](const Words& in) {
    const uint32_t word = code_.plus(in[0], number_of_use(text, place) << kUseShift);
    emit_set(kLargestUsed, emit_maximum(emit_get(kLargestUsed), word));
    return 0U;
  });
  if (node != kDefined) use_nodes_.push_back(node);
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

void Graph::spread_traits() {
  std::vector<Shadow> users(nodes_.size());
  Shadow pending;
  for (Node node = 0; node < nodes_.size(); ++node) {
    for (const Node input : nodes_[node].inputs) users[input].push_back(node);
    if (nodes_[node].traits != 0) pending.push_back(node);
  }
  while (!pending.empty()) {
    const Node node = pending.back();
    pending.pop_back();
    for (const Node user : users[node]) {
      Entry& entry = nodes_[user];
      const uint32_t passed =
          nodes_[node].traits & (entry.role == Role::kRead ? kFirstConstant - 1 : UINT32_MAX);
      if ((passed & ~entry.traits) != 0) pending.push_back(user);
      entry.traits |= passed;
    }
  }
}

bool Graph::mark_needed() {
  bool any = false;
  for (Shadow pending = use_nodes_; !pending.empty();) {
    Entry& entry = nodes_[pending.back()];
    pending.pop_back();
    if (entry.is_needed || (entry.role != Role::kSupport && (entry.traits & kCanBeUndefined) == 0))
      continue;
    any = entry.is_needed = true;
    if (entry.role == Role::kPhi) entry.id = code_.new_id();
    pending.insert(pending.end(), entry.inputs.begin(), entry.inputs.end());
  }
  return any;
}

void Graph::emit_node(Entry& entry) {
  Words inputs;
  for (const Node input : entry.inputs)
    inputs.push_back(nodes_[input].is_needed ? nodes_[input].id : code_.constant(0));
  entry.id = entry.emit(inputs);
  code_.insert_before(entry.place, code_.take_code());
}

bool Graph::emit() {
  spread_traits();
  if (!mark_needed()) return false;
  state_ = code_.private_words(kStateWords);
  for (const bool phis : {false, true})
    for (Entry& entry : nodes_)
      if (entry.is_needed && (entry.role == Role::kPhi) == phis) emit_node(entry);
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

uint32_t Graph::emit_maximum(uint32_t a, uint32_t b) {
  const uint32_t zero = code_.constant(0);
  if (a == zero || a == b) return b;
  return b == zero ? a : code_.maximum(a, b);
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

uint32_t Graph::emit_get(State word) {
  return code_.uint_op(spv::OpLoad, {code_.private_word(state_, code_.constant(word))});
}

void Graph::emit_set(State word, uint32_t id) {
  code_.statement(spv::OpStore, {code_.private_word(state_, code_.constant(word)), id});
}

}  // namespace vkr::undefined
