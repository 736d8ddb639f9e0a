#include "replay/check/sanitize/shadow/graph.h"

#include <algorithm>

namespace vkr::shadow {
namespace {

Graph::Emit without_word(const Graph::Effect& effect) {
  return [effect](const Words& inputs) {
    if (effect) effect(inputs);
    return 0U;
  };
}

}  // namespace

Node Graph::add(Role role, Shadow inputs, Emit emit, uint32_t traits, uint32_t ended_traits) {
  nodes_.push_back({role, place_, std::move(inputs), std::move(emit), traits, ended_traits});
  return nodes_.size() - 1;
}

Node Graph::derive(Shadow inputs, Emit emit) {
  if (std::ranges::all_of(inputs, [](Node node) { return node == kClean; })) return kClean;
  return add(Role::kComputed, std::move(inputs), std::move(emit));
}

Node Graph::originate(Shadow inputs, Emit emit, uint32_t traits) {
  return add(Role::kComputed, std::move(inputs), std::move(emit), kCanBeSet | traits);
}

void Graph::write(Node storage, Shadow inputs, const Effect& effect) {
  const Node writer = add(Role::kSupport, std::move(inputs), without_word(effect));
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

Node Graph::combine(Shadow inputs) {
  std::erase(inputs, kClean);
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  if (inputs.size() == 1) return inputs[0];
  return derive(std::move(inputs), [this](const Words& in) {
    uint32_t largest = code_.constant(0);
    for (const uint32_t word : in) largest = emit_maximum(largest, word);
    return largest;
  });
}

void Graph::sink(Node node, const Effect& effect) {
  sinks_.push_back(derive({node}, without_word(effect)));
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
      const uint32_t passed = nodes_[node].traits & ~entry.ended_traits;
      if ((passed & ~entry.traits) != 0) pending.push_back(user);
      entry.traits |= passed;
    }
  }
}

bool Graph::find_needed() {
  spread_traits();
  bool any = false;
  for (Shadow pending = sinks_; !pending.empty();) {
    Entry& entry = nodes_[pending.back()];
    pending.pop_back();
    if (entry.is_needed || (entry.role != Role::kSupport && (entry.traits & kCanBeSet) == 0))
      continue;
    any = entry.is_needed = true;
    pending.insert(pending.end(), entry.inputs.begin(), entry.inputs.end());
  }
  return any;
}

void Graph::emit() {
  for (Entry& entry : nodes_)
    if (entry.is_needed && entry.role == Role::kPhi) entry.id = code_.new_id();
  for (const bool phis : {false, true})
    for (Entry& entry : nodes_) {
      if (!entry.is_needed || !entry.emit || (entry.role == Role::kPhi) != phis) continue;
      Words inputs;
      for (const Node input : entry.inputs)
        inputs.push_back(nodes_[input].id != 0 ? nodes_[input].id : code_.constant(0));
      entry.id = entry.emit(inputs);
      code_.insert_before(entry.place, code_.take_code());
    }
}

uint32_t Graph::emit_maximum(uint32_t a, uint32_t b) {
  const uint32_t zero = code_.constant(0);
  if (a == zero || a == b) return b;
  return b == zero ? a : code_.maximum(a, b);
}

}  // namespace vkr::shadow
