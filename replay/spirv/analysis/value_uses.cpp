#include "replay/spirv/analysis/value_uses.h"

#include <algorithm>
#include <bit>
#include <map>

#include "common/spirv/addressed_set.h"
#include "common/spirv/addresses.h"
#include "replay/spirv/analysis/analysis.h"
#include "replay/spirv/analysis/block_places.h"

namespace vkr {
namespace {

// Builds a graph from each value to the values that it is computed from. It then walks that graph
// backwards from each use. A variable is one node, whatever part of it is accessed and when.
class ValueUseFinder {
 public:
  explicit ValueUseFinder(const Shader& shader) : analysis_(shader), places_(module_, types_) {
    const std::vector<spirv::Block>& blocks = analysis_.flow.blocks();
    for (size_t i = 0; i < blocks.size(); ++i) link_block(blocks[i], analysis_.reachable[i]);
  }

  ValueGraph graph() { return {graph_, walk(ScalarUse::kLoopCondition)}; }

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
    starts_[ScalarUse::kCriticalValue] = starts_[ScalarUse::kCritical];
    for (const uint32_t kind :
         {ScalarUse::kCritical, ScalarUse::kCriticalValue, ScalarUse::kTableIndex,
          ScalarUse::kBound, ScalarUse::kRounded, ScalarUse::kRemainder, ScalarUse::kBecomesFloat,
          ScalarUse::kVariableBound})
      walk(kind);
    note_tests_of_constants();
    for (const spirv::Instruction& chain : chains_from_addresses_) trace_address(chain);
    std::vector<BlockUses> blocks = places_.reached_blocks();
    if (has_untyped_access_)
      blocks.push_back({.set = kAddressedSet, .members = {{.count = 0, .uses = UINT32_MAX}}});
    return blocks;
  }

  std::unordered_map<uint32_t, std::set<std::string>> inputs_of(const Words& values) {
    std::map<std::string, Words> by_name;
    for (const uint32_t id : places_.pointers()) by_name[places_.input_name(id)].push_back(id);
    std::unordered_map<uint32_t, std::set<std::string>> found;
    for (const auto& [name, pointers] : by_name) {
      const spirv::IdSet derived = computed_from(pointers);
      for (const uint32_t value : values)
        if (derived.contains(value)) found[value].insert(name);
    }
    return found;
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
    for (const uint32_t input : on) graph_.link(input, id);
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
      places_.reach(pointer, operand.read, operand.written);
      if (!places_.contains(pointer) && spirv::is_address(module_, pointer)) {
        use(ScalarUse::kCritical, {pointer});
        has_untyped_access_ = true;
      }
      if (!operand.written) continue;
      for (const uint32_t index : indices_[pointer]) use(ScalarUse::kCritical, {index});
      link_store(instruction, pointer);
    }
    if (spirv::derives_pointer(op)) return link_pointer(instruction);
    if (op == spv::OpImageWrite) link_texel_store(instruction);
    if (op == spv::OpReturnValue) return depend(function, instruction.from(1));
    if (op == spv::OpFunctionCall) link_call(instruction);
    if (op == spv::OpPhi) deciders_[instruction[2]] = merged_conditions_;
    if (instruction.result_type() == 0) return;
    const Words operands = module_.used_ids(instruction);
    // The other operands of these instructions do not affect the value.
    size_t count = spirv::is_load(op) || op == spv::OpFunctionCall ? 1 : operands.size();
    if (op == spv::OpVariable || op == spv::OpArrayLength ||
        (op >= spv::OpImageQueryFormat && op <= spv::OpImageQuerySamples))
      count = 0;
    if (op == spv::OpLoad && places_.contains(instruction[3]))
      depend(instruction[2], Words{memory_of(instruction[3])});
    depend(instruction[2], std::span(operands).first(std::min(count, operands.size())));
  }

  void link_texel_store(const spirv::Instruction& store) {
    if (const spirv::Instruction image = module_.definition(store[1]); image.op() == spv::OpLoad)
      depend(memory_of(image[3]), Words{store[3]});
  }

  void link_pointer(const spirv::Instruction& chain) {
    const uint32_t id = chain[2];
    const bool in_block = places_.derive(chain);
    if (in_block && !places_.contains(chain[3])) {
      use(ScalarUse::kCritical, {chain[3]});
      chains_from_addresses_.push_back(chain);
    }
    if (const auto axis = types_.value(chain[4]); axis && is_grid_id(chain[3]))
      grid_ids_[*axis % 3].push_back(id);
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
    const Words& parameters = module_.parameters(call[3]);
    for (size_t i = 0; i < parameters.size(); ++i) {
      const uint32_t argument = call[4 + i];
      places_.reach(argument, true, true);
      depend(parameters[i], Words{argument});
      if (module_.definition(module_.type_of(argument)).op() == spv::OpTypePointer)
        depend(memory_of(argument), Words{parameters[i]});
    }
  }

  static bool is_bounds_test(uint32_t op) {
    return op >= spv::OpUGreaterThan && op <= spv::OpSLessThanEqual;
  }

  static bool is_equality_test(uint32_t op) {
    return op == spv::OpIEqual || op == spv::OpINotEqual;
  }

  bool is_grid_id(uint32_t variable) const {
    const auto builtin = module_.decoration(variable, spv::DecorationBuiltIn);
    return builtin &&
           (*builtin == spv::BuiltInWorkgroupId || *builtin == spv::BuiltInGlobalInvocationId);
  }

  void note_uses(const spirv::Instruction& instruction) {
    const uint32_t op = instruction.op();
    if (is_bounds_test(op) || is_equality_test(op) || op == spv::OpBitwiseAnd ||
        op == spv::OpSwitch)
      tests_.push_back(instruction);
    if (op == spv::OpLoad && is_grid_id(instruction[3]))
      for (Words& of_axis : grid_ids_) of_axis.push_back(instruction[2]);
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
  spirv::IdSet walk(uint32_t kind) {
    // A bounds test only chooses between values that are traced in their own right.
    const auto follows = [&](uint32_t, uint32_t to) {
      const uint32_t op = module_.definition(to).op();
      return kind == kTested ||
             !(is_bounds_test(op) || (kind == ScalarUse::kCriticalValue && is_equality_test(op)));
    };
    spirv::IdSet seen = kind == ScalarUse::kLoopCondition ? with_deciders().before(starts_[kind])
                                                          : graph_.before(starts_[kind], follows);
    for (const uint32_t id : seen)
      if (kind != kTested && places_.contains(id)) places_.mark(id, kind);
    return seen;
  }

  spirv::IdGraph with_deciders() const {
    spirv::IdGraph graph = graph_;
    for (const auto& [id, conditions] : deciders_)
      for (const uint32_t condition : conditions) graph.link(condition, id);
    return graph;
  }

  // Walks the graph forwards. What is loaded from a block does not count as computed from its
  // index.
  spirv::IdSet computed_from(const Words& ids) const {
    return graph_.after(ids, [&](uint32_t, uint32_t to) {
      return !places_.contains(to) && to < module_.id_bound();
    });
  }

  // Fills in ScalarUse::compared_with, tested_bits and bounded_axes.
  void note_tests_of_constants() {
    std::array<spirv::IdSet, 3> from_grid;
    for (size_t axis = 0; axis < 3; ++axis) from_grid[axis] = computed_from(grid_ids_[axis]);
    std::map<std::pair<const BlockUses*, uint64_t>, Words> constants;
    for (const uint32_t id : places_.pointers())
      if (const auto offset = places_.fixed_offset(id))
        constants[{&places_.block_of(id), *offset}].push_back(id);
    for (const auto& [place, pointers] : constants) {
      const spirv::IdSet derived = computed_from(pointers);
      ScalarUse found;
      for (const spirv::Instruction& test : tests_) {
        if (test.op() == spv::OpSwitch) {
          if (derived.contains(test[1]))
            for (const spirv::SwitchCase& one : spirv::cases_of(module_, test))
              found.compared_with.insert(one.literal[0]);
          continue;
        }
        for (const auto& [own, other] :
             {std::pair(test[3], test[4]), std::pair(test[4], test[3])}) {
          if (!derived.contains(own)) continue;
          const std::optional<uint64_t> value = types_.value(other);
          if (value && is_equality_test(test.op())) found.compared_with.insert(*value);
          if (value && test.op() == spv::OpBitwiseAnd && std::has_single_bit(*value))
            found.tested_bits |= *value;
          for (size_t axis = 0; axis < 3 && is_bounds_test(test.op()); ++axis)
            if (from_grid[axis].contains(other) || from_grid[axis].contains(own))
              found.bounded_axes |= 1U << axis;
        }
      }
      for (const uint32_t pointer : pointers)
        places_.for_each_scalar(pointer, [&](ScalarUse& scalar) {
          scalar.compared_with.insert(found.compared_with.begin(), found.compared_with.end());
          scalar.tested_bits |= found.tested_bits;
          scalar.bounded_axes |= found.bounded_axes;
        });
    }
  }

  // Fills in BlockUses::addresses and is_offset, for the block at which the chain starts.
  void trace_address(const spirv::Instruction& chain) {
    BlockUses& block = places_.block_of(chain[2]);
    spirv::IdSet seen;
    for (Words queue{chain[3]}; !queue.empty();) {
      const uint32_t id = queue.back();
      queue.pop_back();
      if (id >= module_.id_bound() || !seen.insert(id).second) continue;
      const spirv::Instruction value = module_.definition(id);
      if (!places_.contains(id)) {
        const uint32_t op = value.op();
        block.is_offset |= op >= spv::OpSNegate && op <= spv::OpBitCount;
        queue.insert(queue.end(), graph_.inputs(id).begin(), graph_.inputs(id).end());
        continue;
      }
      // A smaller value is an offset.
      if (types_.size_bytes(module_.pointee_of(id)) < 8) continue;
      const BlockUses& source = places_.block_of(id);
      const std::optional<uint64_t> offset = places_.fixed_offset(id);
      if (!offset || source.set == kAddressedSet || types_.size_bytes(module_.pointee_of(id)) > 8)
        return block.addresses.clear();
      block.addresses.push_back({source.is_push_constants, source.set, source.binding, *offset});
    }
  }

  const Analysis analysis_;
  const spirv::Module& module_ = analysis_.module;
  const spirv::Types& types_ = analysis_.types;
  BlockPlaces places_;
  std::vector<Construct> open_;
  Words merged_conditions_;  // Those of the selection that ends at the current block, in a loop.
  Words tested_counters_;
  std::vector<spirv::Instruction> tests_;  // Comparisons of integers, masks and switches.
  std::vector<spirv::Instruction> chains_from_addresses_;
  bool has_untyped_access_ = false;  // Through a device address, without an access chain.
  std::array<Words, 3> grid_ids_;    // The workgroup id and the global id, by axis.
  spirv::IdGraph graph_;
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

std::unordered_map<uint32_t, std::set<std::string>> find_inputs_of(const Shader& shader,
                                                                   const Words& values) {
  return ValueUseFinder(shader).inputs_of(values);
}

ValueGraph find_value_graph(const Shader& shader) { return ValueUseFinder(shader).graph(); }

}  // namespace vkr
