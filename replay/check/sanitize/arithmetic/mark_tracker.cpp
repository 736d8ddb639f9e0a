#include "replay/check/sanitize/arithmetic/mark_tracker.h"

#include <algorithm>

#include "replay/instrument/access_path.h"

namespace vkr {
namespace {

// The most scalars that a variable with marks may have, and the most that are copied at once.
constexpr uint32_t kMaxMarkedScalars = 4096;
constexpr uint32_t kMaxCopiedMarks = 256;

std::vector<bool> severity_of(const Analysis& analysis, const OriginRules& rules,
                              const std::vector<size_t>& origins) {
  std::vector<bool> severe(origins.size());
  for (size_t i = 0; i < origins.size(); ++i) severe[i] = rules.is_severe({analysis, origins[i]});
  return severe;
}

uint32_t mark_at(const Words& marks, size_t position) {
  return position < marks.size() ? marks[position] : 0;
}

}  // namespace

MarkTracker::MarkTracker(Instrumenter& instrumenter, const Analysis& analysis, OriginRules& rules,
                         const MarkRoutes& routes, const std::vector<size_t>& origins)
    : code_(instrumenter),
      analysis_(analysis),
      rules_(rules),
      layout_(analysis.layout),
      routes_(routes),
      nodes_(routes.nodes_after(origins)),
      report_(instrumenter, analysis.shader, severity_of(analysis, rules, origins)) {
  std::map<size_t, size_t> origin_at;
  for (size_t i = 0; i < origins.size(); ++i) origin_at[origins[i]] = i;
  std::multimap<size_t, size_t> uses_at;
  for (size_t i = 0; i < routes.uses().size(); ++i) uses_at.emplace(routes.uses()[i].place, i);

  std::vector<spirv::Instruction> phis;
  for (const spirv::Block& block : analysis.flow.blocks()) {
    if (analysis.flow.is_callback(block.function)) continue;
    // No code may come between the OpPhi instructions of a block.
    size_t last_phi = block.label;
    for (size_t place = block.label; place < block.tail; ++place)
      if (analysis.at(place).op() == spv::OpPhi) {
        last_phi = place;
        phis.push_back(analysis.at(place));
      }
    for (size_t place = block.label + 1; place <= block.terminator; ++place) {
      const Operation operation(analysis, place);
      visit(operation, block.function);
      const auto origin = origin_at.find(place);
      if (origin != origin_at.end() && operation.result != 0)
        start_marks(operation, origin->second);
      for (auto [use, end] = uses_at.equal_range(place); use != end; ++use) {
        visit_use(use->second);
        if (origin != origin_at.end() && operation.result == 0)
          report_.emit_arrival(
              choose(rules.emit_starts(operation, 0), report_.mark_of(origin->second), 0),
              use->second);
      }
      if (place >= last_phi)
        code_.insert_before(std::min(place + 1, block.tail), code_.take_code());
    }
  }
  for (const spirv::Instruction& phi : phis) pass_to_phi(phi);
}

// For a variable or a pointer parameter, this is the type that it points to.
uint32_t MarkTracker::type_of_node(uint32_t node) const {
  const uint32_t type = analysis_.type_of(node);
  return routes_.is_pointer(node) ? analysis_.module.definition(type)[3] : type;
}

bool MarkTracker::has_marks(uint32_t node) {
  if (!nodes_.contains(node)) return false;
  const uint32_t count = layout_.count(type_of_node(node));
  const bool is_variable = analysis_.module.definition(node).op() == spv::OpVariable;
  const bool fits = count <= (is_variable ? kMaxMarkedScalars : kMaxCopiedMarks);
  has_gaps_ |= !fits;
  return fits && count > 0;
}

uint32_t MarkTracker::word_pointer(const Slot& slot, uint32_t position) {
  const uint32_t count = layout_.count(type_of_node(slot.node));
  if (!arrays_.contains(slot.node)) arrays_[slot.node] = code_.private_words(count);
  const uint32_t index = slot.offset == 0 ? code_.constant(position)
                                          : code_.minimum(code_.plus(slot.offset, position),
                                                          code_.constant(count - 1));
  return code_.private_word(arrays_[slot.node], index);
}

Words MarkTracker::load(const Slot& slot, uint32_t count) {
  Words marks(count);
  for (uint32_t i = 0; i < count; ++i)
    marks[i] = code_.uint_op(spv::OpLoad, {word_pointer(slot, i)});
  return marks;
}

void MarkTracker::store(const Slot& slot, const Words& marks) {
  for (uint32_t i = 0; i < marks.size(); ++i)
    code_.statement(spv::OpStore,
                    {word_pointer(slot, i), marks[i] != 0 ? marks[i] : code_.constant(0)});
}

uint32_t MarkTracker::count_at(uint32_t pointer) const {
  return layout_.count(type_of_node(pointer));
}

// Finds the marks of the memory that a pointer points to, if it has any.
std::optional<MarkTracker::Slot> MarkTracker::slot_at(uint32_t pointer) {
  const PointerTarget target = routes_.target_of(pointer);
  if (target.kind != PointerTarget::kVariable || !has_marks(target.root)) return std::nullopt;
  if (count_at(pointer) > kMaxCopiedMarks) {
    has_gaps_ = true;
    return std::nullopt;
  }
  return Slot{target.root,
              emit_scalar_offset(code_, analysis_, type_of_node(target.root), target.indices)};
}

// Returns a mark for each scalar of a value.
Words MarkTracker::marks_of(uint32_t id) {
  if (const auto found = marks_.find(id); found != marks_.end()) return found->second;
  const uint32_t count = std::min(layout_.count_of_value(id), kMaxCopiedMarks);
  if (analysis_.module.definition(id).op() == spv::OpFunctionParameter && has_marks(id))
    return load({id}, count);
  return Words(count);
}

uint32_t MarkTracker::merged(const Words& marks) {
  uint32_t largest = 0;
  for (const uint32_t mark : marks) largest = rules_.tests.larger(largest, mark);
  return largest;
}

uint32_t MarkTracker::choose(uint32_t condition, uint32_t if_true, uint32_t if_false) {
  if (if_true == if_false) return if_true;
  const uint32_t zero = code_.constant(0);
  return code_.uint_op(spv::OpSelect,
                       {condition, if_true != 0 ? if_true : zero, if_false != 0 ? if_false : zero});
}

// Returns the marks of a value that comes from shared memory or a cooperative matrix.
Words MarkTracker::leave_pool(uint32_t value) {
  Words marks(std::max(layout_.count_of_value(value), 1U));
  if (!nodes_.contains(MarkRoutes::kPoolNode)) return marks;
  for (uint32_t i = 0; i < marks.size(); ++i)
    if (const uint32_t is_faulty = rules_.emit_looks_faulty(value, i)) {
      const uint32_t pool = is_float(layout_.scalar_of(value, i)) ? kFloatPool : kIntegerPool;
      marks[i] = choose(is_faulty, code_.constant(kSevereMark | pool), 0);
    }
  return marks;
}

void MarkTracker::enter_pool(uint32_t value) {
  if (!nodes_.contains(MarkRoutes::kPoolNode)) return;
  const Words marks = marks_of(value);
  std::map<PoolOrigin, Words> by_pool;
  for (uint32_t i = 0; i < marks.size(); ++i)
    by_pool[is_float(layout_.scalar_of(value, i)) ? kFloatPool : kIntegerPool].push_back(marks[i]);
  for (const auto& [pool, some] : by_pool) report_.emit_entry(merged(some), pool);
}

void MarkTracker::visit(const Operation& operation, uint32_t function) {
  const spirv::Instruction& instruction = operation.instruction;
  if (operation.op == spv::OpStore) {
    if (routes_.target_of(instruction[1]).kind == PointerTarget::kPool) enter_pool(instruction[2]);
    if (const auto to = slot_at(instruction[1])) store(*to, marks_of(instruction[2]));
  } else if (operation.op == spv::OpCopyMemory) {
    if (const auto to = slot_at(instruction[1])) {
      const auto from = slot_at(instruction[2]);
      const uint32_t count = count_at(instruction[1]);
      store(*to, from ? load(*from, count) : Words(count));
    }
  } else if (operation.op == spv::OpReturnValue) {
    if (has_marks(function)) store({function}, marks_of(instruction[1]));
  } else if (operation.op == spv::OpFunctionCall) {
    visit_call(operation);
  } else if (layout_.is_cooperative(instruction.result_type())) {
    for (const uint32_t operand : operation.operands)
      if (operation.op != spv::OpPhi) enter_pool(operand);
  } else if (operation.op != spv::OpVariable && has_marks(operation.result)) {
    Words marks = result_marks(operation);
    marks.resize(layout_.count_of_value(operation.result));
    marks_[operation.result] = std::move(marks);
  }
}

// The marks behind a pointer argument are copied to the parameter before the call, and back after.
void MarkTracker::visit_call(const Operation& call) {
  const uint32_t callee = call.instruction[3];
  if (analysis_.flow.is_callback(callee)) return;
  const Words& parameters = analysis_.module.parameters(callee);
  std::vector<std::pair<uint32_t, Slot>> copied;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const uint32_t argument = call.instruction[4 + i];
    if (!has_marks(parameters[i])) continue;
    if (!routes_.is_pointer(argument)) {
      store({parameters[i]}, marks_of(argument));
      continue;
    }
    const auto slot = slot_at(argument);
    store({parameters[i]}, slot ? load(*slot, count_at(argument)) : Words(count_at(argument)));
    if (slot) copied.emplace_back(parameters[i], *slot);
  }
  code_.insert_before(call.place, code_.take_code());
  for (const auto& [parameter, slot] : copied) store(slot, load({parameter}, count_at(parameter)));
  if (has_marks(call.result) && has_marks(callee))
    marks_[call.result] = load({callee}, layout_.count_of_value(call.result));
}

void MarkTracker::visit_use(size_t index) {
  uint32_t mark = 0;
  for (const uint32_t value : routes_.uses()[index].values) {
    const bool is_matrix = layout_.is_cooperative_value(value);
    mark = rules_.tests.larger(mark, merged(is_matrix ? leave_pool(value) : marks_of(value)));
  }
  report_.emit_arrival(mark, index);
}

Words MarkTracker::result_marks(const Operation& operation) {
  const spirv::Instruction& instruction = operation.instruction;
  const uint32_t count = layout_.count_of_value(operation.result);
  if (operation.op == spv::OpPhi) return load({operation.result}, count);
  if (operation.op == spv::OpLoad) {
    if (routes_.target_of(instruction[3]).kind == PointerTarget::kPool)
      return leave_pool(operation.result);
    const auto slot = slot_at(instruction[3]);
    return slot ? load(*slot, count) : Words();
  }
  if (operation.operands.empty() || !rules_.passes_marks(operation)) return {};
  if (layout_.is_cooperative_value(operation.operands[0])) return leave_pool(operation.result);
  if (spirv::ScalarLayout::is_fixed_move(operation.op)) return moved_marks(operation);
  if (operation.is({spv::OpVectorExtractDynamic, spv::OpVectorInsertDynamic, spv::OpSelect}))
    return chosen_marks(operation);
  return computed_marks(operation);
}

Words MarkTracker::moved_marks(const Operation& operation) {
  std::map<uint32_t, Words> of_operands;
  for (const uint32_t operand : operation.operands) of_operands[operand] = marks_of(operand);
  Words marks(layout_.count_of_value(operation.result));
  for (uint32_t i = 0; i < marks.size(); ++i) {
    const auto [id, position] = layout_.source_of(operation.instruction, i);
    marks[i] = mark_at(of_operands[id], position);
  }
  return marks;
}

// For the instructions that choose between scalars as the shader runs.
Words MarkTracker::chosen_marks(const Operation& operation) {
  const spirv::Instruction& instruction = operation.instruction;
  const uint32_t count = layout_.count_of_value(operation.result);
  Words all;
  for (const uint32_t operand : operation.operands) {
    const Words marks = marks_of(operand);
    all.insert(all.end(), marks.begin(), marks.end());
  }
  const auto index_is = [&](uint32_t position) {
    return code_.bool_op(spv::OpIEqual,
                         {emit_index(code_, analysis_, instruction[instruction.size() - 1]),
                          code_.constant(position)});
  };
  Words marks(count);
  for (uint32_t i = 0; i < count; ++i) {
    marks[i] = mark_at(all, i);
    if (operation.op == spv::OpVectorInsertDynamic)
      marks[i] = choose(index_is(i), all.back(), marks[i]);
    if (operation.op == spv::OpSelect)
      marks[i] = choose(rules_.tests.scalar(instruction[3], i), marks[i], mark_at(all, count + i));
  }
  if (operation.op == spv::OpVectorExtractDynamic)
    for (uint32_t i = 1; i < all.size(); ++i) marks[0] = choose(index_is(i), all[i], marks[0]);
  return marks;
}

Words MarkTracker::computed_marks(const Operation& operation) {
  const uint32_t count = layout_.count_of_value(operation.result);
  std::vector<Words> of_operands;
  for (const uint32_t operand : operation.operands) {
    Words marks = marks_of(operand);
    if (marks.size() != count || operation.mixes_scalars()) marks.assign(count, merged(marks));
    of_operands.push_back(std::move(marks));
  }
  Words marks(count);
  for (uint32_t i = 0; i < count; ++i) {
    Words inputs;
    for (const Words& of_operand : of_operands) inputs.push_back(of_operand[i]);
    if (std::ranges::max(inputs) == 0) continue;
    marks[i] =
        operation.is_subgroup_exchange() ? inputs[0] : rules_.emit_inherited(operation, i, inputs);
    // The added operation stands beside the shader's own, so the same invocations take part.
    if (marks[i] != 0 && operation.is_subgroup_exchange())
      marks[i] = operation.emit_for_word(code_, operation.op, marks[i]);
    if (marks[i] != 0 && operation.is_subgroup_arithmetic())
      marks[i] = operation.emit_for_word(code_, spv::OpGroupNonUniformUMax, marks[i]);
  }
  return marks;
}

// An inherited mark is kept, so that the first origin is the one that is reported.
void MarkTracker::start_marks(const Operation& operation, size_t origin) {
  const uint32_t mark = report_.mark_of(origin);
  if (layout_.is_cooperative(operation.instruction[1]))
    return report_.emit_entry(choose(rules_.emit_starts(operation, 0), mark, 0), kFloatPool);
  Words& marks = marks_[operation.result];
  marks.resize(layout_.count_of_value(operation.result));
  for (uint32_t i = 0; i < marks.size(); ++i) {
    uint32_t starts = rules_.emit_starts(operation, i);
    if (marks[i] != 0)
      starts =
          rules_.tests.both(starts, code_.bool_op(spv::OpIEqual, {marks[i], code_.constant(0)}));
    marks[i] = choose(starts, mark, marks[i]);
  }
}

// Each predecessor leaves the marks of its value in the array of the OpPhi.
void MarkTracker::pass_to_phi(const spirv::Instruction& phi) {
  if (!has_marks(phi[2])) return;
  for (size_t i = 3; i + 1 < phi.size(); i += 2) {
    store({phi[2]}, marks_of(phi[i]));
    code_.insert_before(analysis_.flow.blocks()[analysis_.flow.index_of(phi[i + 1])].tail,
                        code_.take_code());
  }
}

}  // namespace vkr
