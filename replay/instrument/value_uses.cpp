#include "replay/instrument/value_uses.h"

#include <algorithm>
#include <unordered_set>

#include "common/spirv/addresses.h"
#include "replay/instrument/block_places.h"
#include "replay/instrument/flow.h"

namespace vkr {
namespace {

// Builds a graph from each value to the values that it is computed from. It then walks that graph
// backwards from each use. A variable is one node, whatever part of it is accessed and when.
class ValueUseFinder {
 public:
  explicit ValueUseFinder(const Shader& shader)
      : module_(shader.spirv, shader.label),
        types_(module_, shader.state.specialization),
        flow_(module_, shader.state.entry_point),
        places_(module_, types_) {
    uint32_t function = 0;
    for (const spirv::Instruction& instruction : module_.instructions()) {
      if (instruction.op() == spv::OpFunction) function = instruction[2];
      if (instruction.op() == spv::OpFunctionParameter)
        parameters_[function].push_back(instruction[2]);
    }
    const std::vector<bool> reachable = flow_.reachable(types_);
    for (size_t i = 0; i < reachable.size(); ++i) link_block(flow_.blocks()[i], reachable[i]);
  }

  ValueGraph graph() {
    std::unordered_set<uint32_t> ending_loops = walk(ScalarUse::kLoopCondition);
    return {inputs_, std::move(ending_loops)};
  }

  std::vector<BlockUses> find() {
    // Some uses depend on whether a value ends a loop, so that is found first.
    for (const uint32_t id : walk(ScalarUse::kLoopCondition)) {
      const spirv::Instruction value = module_.definition(id);
      if (value.op() == spv::OpIEqual || value.op() == spv::OpINotEqual)
        use(ScalarUse::kCritical, {value[3], value[4]});
      if (value.op() == spv::OpISub) use(ScalarUse::kRemainder, {value[3]});
    }
    for (const uint32_t id : walk(kTested))
      if (const spirv::Instruction value = module_.definition(id);
          spirv::is_atomic_update(value.op()) || value.op() == spv::OpAtomicLoad)
        tested_counters_.push_back(value[3]);
    for (const uint32_t pointer : tested_counters_)
      if (places_.contains(pointer)) places_.mark(pointer, ScalarUse::kCritical);
    for (const uint32_t kind :
         {ScalarUse::kCritical, ScalarUse::kTableIndex, ScalarUse::kBound, ScalarUse::kRounded,
          ScalarUse::kRemainder, ScalarUse::kBecomesFloat, ScalarUse::kVariableBound})
      walk(kind);
    return places_.reached_blocks();
  }

 private:
  // The condition of any branch. It is not reported.
  static constexpr uint32_t kTested = 1U << 31;

  // A selection or a loop that encloses the current block.
  struct Construct {
    uint32_t merge;
    uint32_t condition;  // 0 for a loop.
  };

  void use(uint32_t kind, std::initializer_list<uint32_t> ids) {
    starts_[kind].insert(starts_[kind].end(), ids);
  }

  void depend(uint32_t id, std::span<const uint32_t> on) {
    inputs_[id].insert(inputs_[id].end(), on.begin(), on.end());
  }

  // The node that stands for the memory that `pointer` points into. The contents of a binding have
  // a node apart from its variable, because reaching the variable marks the whole block.
  uint32_t memory_of(uint32_t pointer) const {
    if (places_.contains(pointer)) return module_.id_bound() + places_.binding_id(pointer);
    const auto found = bases_.find(pointer);
    return found != bases_.end() ? found->second : pointer;
  }

  // The conditions of the selections between the current block and the innermost loop. Returns
  // nothing outside loops.
  Words conditions_within_loop() const {
    Words conditions;
    for (auto construct = open_.rbegin(); construct != open_.rend(); ++construct) {
      if (construct->condition == 0) return conditions;
      conditions.push_back(construct->condition);
    }
    return {};
  }

  void link_block(const spirv::Block& block, bool is_reachable) {
    if (block.is_entry) open_.clear();
    merged_conditions_.clear();
    if (const auto ended = std::ranges::find(open_, block.id, &Construct::merge);
        ended != open_.end()) {
      merged_conditions_ = conditions_within_loop();
      open_.erase(ended, open_.end());
    }
    if (!is_reachable) return;
    const std::vector<spirv::Instruction>& instructions = module_.instructions();
    for (size_t i = block.label + 1; i <= block.terminator; ++i)
      link(instructions[i], block.function);

    const spirv::Instruction& tail = instructions[block.tail];
    const uint32_t condition = block.is_conditional ? instructions[block.terminator][1] : 0;
    if (tail.op() == spv::OpLoopMerge) open_.push_back({tail[1], 0});
    const auto loop = std::find_if(open_.rbegin(), open_.rend(),
                                   [](const Construct& open) { return open.condition == 0; });
    if (loop != open_.rend() &&
        (block.targets.empty() || std::ranges::count(block.targets, loop->merge) > 0)) {
      use(ScalarUse::kLoopCondition, {condition});
      for (const uint32_t outer : conditions_within_loop()) use(ScalarUse::kLoopCondition, {outer});
    }
    use(kTested, {condition});
    if (tail.op() == spv::OpSelectionMerge)
      open_.push_back({tail[1], instructions[block.terminator][1]});
  }

  void link(const spirv::Instruction& instruction, uint32_t function) {
    const uint32_t op = instruction.op();
    note_uses(instruction);
    for (const spirv::MemoryOperand& operand : spirv::memory_operands(instruction)) {
      const uint32_t pointer = instruction[operand.word];
      places_.reach(pointer);
      if (spirv::is_address(module_, pointer)) use(ScalarUse::kCritical, {pointer});
      if (!operand.written) continue;
      for (const uint32_t index : indices_[pointer]) use(ScalarUse::kCritical, {index});
      link_store(instruction, pointer);
    }
    if (spirv::derives_pointer(op)) return link_pointer(instruction);
    if (op == spv::OpReturnValue) return depend(function, instruction.from(1));
    if (op == spv::OpFunctionCall) link_call(instruction);
    if (op == spv::OpPhi) deciders_[instruction[2]] = merged_conditions_;
    // An opcode that is newer than the headers is taken to have a result, unless it is a store.
    if (instruction.result_type() == 0 && (op < 4096 || spirv::is_store(op))) return;
    std::span<const uint32_t> operands = instruction.from(op == spv::OpExtInst ? 5 : 3);
    // The other operands of these instructions are literals, or do not affect the value.
    size_t count = operands.size();
    if (spirv::is_load(op) || op == spv::OpCompositeExtract || op == spv::OpFunctionCall) count = 1;
    if (op == spv::OpCompositeInsert || op == spv::OpVectorShuffle) count = 2;
    if (op == spv::OpVariable || op == spv::OpArrayLength) count = 0;
    depend(instruction[2], operands.first(std::min(count, operands.size())));
  }

  void link_pointer(const spirv::Instruction& chain) {
    const uint32_t id = chain[2];
    const bool in_block = places_.derive(chain);
    if (!in_block) bases_[id] = memory_of(chain[3]);
    depend(id, Words{in_block ? memory_of(id) : chain[3]});
    depend(id, chain.from(4));
    Words indices = indices_[chain[3]];
    for (const uint32_t index : chain.from(4)) {
      indices.push_back(index);
      use(in_block ? ScalarUse::kCritical : ScalarUse::kTableIndex, {index});
    }
    indices_[id] = std::move(indices);
  }

  void link_store(const spirv::Instruction& store, uint32_t pointer) {
    const uint32_t memory = memory_of(pointer);
    if (spirv::is_atomic_update(store.op())) {
      depend(memory, store.from(6));
      // How far a counter gets depends on how many invocations reach it.
      for (const Construct& construct : open_) depend(memory, Words{construct.condition});
      return;
    }
    depend(memory, Words{store[store.op() == spv::OpAtomicStore ? 4 : 2]});
    for (const uint32_t condition : conditions_within_loop())
      deciders_[memory].push_back(condition);
  }

  void link_call(const spirv::Instruction& call) {
    const Words& parameters = parameters_[call[3]];
    for (size_t i = 0; i < parameters.size(); ++i) {
      const uint32_t argument = call[4 + i];
      places_.reach(argument);
      depend(parameters[i], Words{argument});
      if (module_.definition(module_.definition(argument).result_type()).op() == spv::OpTypePointer)
        depend(memory_of(argument), Words{parameters[i]});
    }
  }

  static bool is_bounds_test(uint32_t op) {
    return op >= spv::OpUGreaterThan && op <= spv::OpSLessThanEqual;
  }

  void note_uses(const spirv::Instruction& instruction) {
    if (is_bounds_test(instruction.op())) {
      use(ScalarUse::kBound, {instruction[3], instruction[4]});
      if (!types_.value(instruction[3]) && !types_.value(instruction[4]))
        use(ScalarUse::kVariableBound, {instruction[3], instruction[4]});
    }
    switch (instruction.op()) {
      case spv::OpUDiv:
      case spv::OpSDiv:
      case spv::OpUMod:
      case spv::OpSMod:
      case spv::OpSRem:
      case spv::OpShiftRightLogical:
      case spv::OpShiftRightArithmetic:
        use(ScalarUse::kRounded, {instruction[3]});
        return use(ScalarUse::kCritical, {instruction[4]});
      case spv::OpBitwiseAnd:
        return use(ScalarUse::kRounded, {instruction[3], instruction[4]});
      case spv::OpShiftLeftLogical:
      case spv::OpImageRead:
      case spv::OpImageFetch:
      case spv::OpImageTexelPointer:
      case spv::OpCooperativeMatrixLoadNV:
      case spirv::kCooperativeMatrixStore:
        return use(ScalarUse::kCritical, {instruction[4]});
      case spv::OpImageWrite:
        return use(ScalarUse::kCritical, {instruction[2]});
      case spv::OpCooperativeMatrixStoreNV:
      case spirv::kCooperativeMatrixStoreTensor:
        return use(ScalarUse::kCritical, {instruction[3]});
      case spirv::kCooperativeMatrixLoad:
      case spirv::kCooperativeMatrixLoadTensor:
      case spv::OpVectorInsertDynamic:
        return use(ScalarUse::kCritical, {instruction[5]});
      case spv::OpVectorExtractDynamic:
        return use(ScalarUse::kTableIndex, {instruction[4]});
      case spv::OpGroupNonUniformShuffle:
        return use(ScalarUse::kTableIndex, {instruction[5]});
      case spv::OpConvertSToF:
      case spv::OpConvertUToF:
      case spv::OpBitcast:
      case spv::OpExtInst:
        if (is_float(types_.scalar(instruction[1])))
          use(ScalarUse::kBecomesFloat, {instruction[instruction.op() == spv::OpExtInst ? 5 : 3]});
        return;
      default:
        return;
    }
  }

  // Marks the scalars from which a use of this kind is computed, and returns all values on the way.
  std::unordered_set<uint32_t> walk(uint32_t kind) {
    std::unordered_set<uint32_t> seen;
    for (Words queue = starts_[kind]; !queue.empty();) {
      const uint32_t id = queue.back();
      queue.pop_back();
      if (id == 0 || !seen.insert(id).second) continue;
      if (kind != kTested && places_.contains(id)) places_.mark(id, kind);
      // A bounds test only chooses between values that are traced in their own right.
      if (kind != ScalarUse::kLoopCondition && kind != kTested &&
          is_bounds_test(module_.definition(id).op()))
        continue;
      const Words& inputs = inputs_[id];
      queue.insert(queue.end(), inputs.begin(), inputs.end());
      if (kind == ScalarUse::kLoopCondition)
        queue.insert(queue.end(), deciders_[id].begin(), deciders_[id].end());
    }
    return seen;
  }

  const spirv::Module module_;
  const spirv::Types types_;
  const spirv::Flow flow_;
  BlockPlaces places_;
  std::vector<Construct> open_;
  Words merged_conditions_;  // Those of the selection that ends at the current block, in a loop.
  Words tested_counters_;
  std::unordered_map<uint32_t, Words> parameters_;
  std::unordered_map<uint32_t, Words> inputs_;
  // The conditions, within a loop, that decide whether a variable or an OpPhi gets a new value.
  std::unordered_map<uint32_t, Words> deciders_;
  std::unordered_map<uint32_t, Words> indices_;  // All the indices that lead to each pointer.
  std::unordered_map<uint32_t, uint32_t> bases_;
  std::unordered_map<uint32_t, Words> starts_;  // The values that have each kind of use.
};

}  // namespace

std::vector<BlockUses> find_value_uses(const Shader& shader) {
  return ValueUseFinder(shader).find();
}

ValueGraph find_value_graph(const Shader& shader) { return ValueUseFinder(shader).graph(); }

}  // namespace vkr
