#include "replay/check/sanitize/shadow/walker.h"

#include <algorithm>

namespace vkr::shadow {

bool has_callbacks(const Analysis& analysis) {
  return std::ranges::any_of(analysis.flow.blocks(), [&](const spirv::Block& block) {
    return analysis.flow.is_callback(block.function);
  });
}

void Walker::walk() {
  for (size_t i = 0; i < analysis_.reachable.size(); ++i) {
    const spirv::Block& block = analysis_.flow.blocks()[i];
    if (analysis_.reachable[i] && !analysis_.flow.is_callback(block.function)) walk_block(block);
  }
  for (const auto& [phi, result] : phis_) connect(phi, result);
}

void Walker::walk_block(const spirv::Block& block) {
  size_t start = block.label + 1;
  if (block.is_entry) {
    // Added code must follow the function's variables.
    for (size_t place = start; place < block.tail; ++place)
      if (analysis_.at(place).op() == spv::OpVariable ||
          analysis_.at(place).op() == spirv::kUntypedVariable)
        start = place + 1;
    graph_.move_to(start);
    enter_function(block.function);
    for (const uint32_t id : analysis_.module.parameters(block.function))
      set(id, memory_.receive(id, length_of(analysis_.type_of(id))));
  }
  for (size_t place = start; place < block.tail; ++place) {
    if (analysis_.at(place).op() != spv::OpPhi) continue;
    graph_.move_to(place);
    add_phi(analysis_.at(place));
    start = place + 1;
  }
  graph_.move_to(start);
  enter_block(block);
  for (size_t place = start; place < block.tail; ++place) {
    graph_.move_to(place);
    const spirv::Instruction& one = analysis_.at(place);
    if (one.op() == spv::OpFunctionCall)
      call(one);
    else
      visit({analysis_, place});
  }
  graph_.move_to(block.tail);
  const spirv::Instruction& last = analysis_.at(block.terminator);
  if (block.is_conditional) branch_on(last[1]);
  if (last.op() == spv::OpReturnValue) memory_.send(block.function, read(last[1]));
}

void Walker::add_phi(const spirv::Instruction& phi) {
  Words predecessors;
  for (size_t word = 4; word < phi.size(); word += 2) predecessors.push_back(phi[word]);
  Shadow shadow(length_of(phi[1]));
  for (Node& node : shadow) node = graph_.phi(predecessors);
  set(phi[2], shadow);
  phis_.emplace_back(phi, shadow);
}

void Walker::connect(const spirv::Instruction& phi, const Shadow& result) {
  for (uint32_t i = 0; i < result.size(); ++i) {
    Shadow inputs;
    for (size_t word = 3; word + 1 < phi.size(); word += 2)
      inputs.push_back(node_at(shadows_[phi[word]], i));
    graph_.set_inputs(result[i], inputs);
  }
}

void Walker::call(const spirv::Instruction& one) {
  if (analysis_.flow.is_callback(one[3])) return;
  const Words& parameters = analysis_.module.parameters(one[3]);
  for (size_t i = 0; i < parameters.size(); ++i)
    if (memory_.has_shadow(one[4 + i]))
      memory_.pass_pointer(one[4 + i], parameters[i]);
    else
      memory_.send(parameters[i], read(one[4 + i]));
  graph_.move_to(graph_.place() + 1);
  set(one[2], memory_.receive(one[3], length_of(one[1])));
}

uint32_t Walker::length_of(uint32_t type) const {
  const uint32_t scalars = analysis_.layout.count(type);
  return scalars <= kMaxValueScalars ? scalars : 0;
}

void Walker::set(uint32_t id, Shadow shadow) {
  shadow.resize(length_of(analysis_.type_of(id)), kClean);
  shadows_[id] = std::move(shadow);
}

Shadow Walker::copy(uint32_t id) const {
  const auto found = shadows_.find(id);
  Shadow shadow = found != shadows_.end() ? found->second : Shadow();
  shadow.resize(length_of(analysis_.type_of(id)), kClean);
  return shadow;
}

Shadow Walker::read(uint32_t id) {
  Shadow shadow = copy(id);
  for (Node& node : shadow) node = read_node(node);
  return shadow;
}

Shadow Walker::read_all(std::span<const uint32_t> ids) {
  Shadow all;
  for (const uint32_t id : ids)
    for (const Node node : read(id)) all.push_back(node);
  return all;
}

Shadow Walker::moved(const Operation& operation) {
  if (!spirv::ScalarLayout::is_fixed_move(operation.op)) return chosen(operation.instruction);
  Shadow result(length_of(operation.instruction[1]));
  for (uint32_t i = 0; i < result.size(); ++i) {
    const auto [id, position] = analysis_.layout.source_of(operation.instruction, i);
    result[i] = id == 0 ? unset_node() : node_at(shadows_[id], position);
  }
  return result;
}

// For the instructions that choose between scalars as the shader runs.
Shadow Walker::chosen(const spirv::Instruction& instruction) {
  if (instruction.op() == spv::OpSelect) {
    Shadow result = copy(instruction[4]);
    for (uint32_t i = 0; i < result.size(); ++i)
      result[i] = graph_.select([this, id = instruction[3], i] { return tests_.scalar(id, i); },
                                result[i], node_at(shadows_[instruction[5]], i));
    return result;
  }
  const auto is_index = [this, index = instruction[instruction.size() - 1]](uint32_t i) {
    return [this, index, i] { return tests_.compare_integer(spv::OpIEqual, index, 0, i); };
  };
  Shadow vector = copy(instruction[3]);
  if (instruction.op() == spv::OpVectorInsertDynamic) {
    for (uint32_t i = 0; i < vector.size(); ++i)
      vector[i] = graph_.select(is_index(i), node_at(shadows_[instruction[4]], 0), vector[i]);
    return vector;
  }
  Node node = node_at(vector, 0);
  for (uint32_t i = 1; i < vector.size(); ++i) node = graph_.select(is_index(i), vector[i], node);
  return {node};
}

// The words are exchanged by the same kind of operation in the same place, so that needs no other
// capability and has the same active invocations.
Node Walker::across_subgroup(const Operation& operation, Node node) {
  return graph_.derive({node}, [this, operation](const Words& in) {
    if (operation.is_subgroup_arithmetic())
      return operation.emit_for_word(code_, spv::OpGroupNonUniformUMax, in[0]);
    // An inactive invocation yields any bits at all. A second, encoded copy reveals that.
    constexpr uint32_t kOddFactor = 0x9E3779B1;
    const auto encoded = [&](uint32_t id) { return code_.plus(code_.times(id, kOddFactor), 1); };
    const uint32_t word = operation.emit_for_word(code_, operation.op, in[0]);
    const uint32_t check = operation.emit_for_word(code_, operation.op, encoded(in[0]));
    return code_.select(code_.bool_op(spv::OpIEqual, {check, encoded(word)}), word,
                        code_.constant(0));
  });
}

Node Walker::inherited_or(Node inherited, Node own, uint32_t least_set) {
  if (own == kClean) return inherited;
  return graph_.derive({inherited, own}, [this, least_set](const Words& in) {
    return code_.select(code_.bool_op(spv::OpULessThan, {in[0], code_.constant(least_set)}), in[1],
                        in[0]);
  });
}

}  // namespace vkr::shadow
