#include "common/spirv/address_layout.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <utility>

#include "common/spirv/addresses.h"
#include "common/spirv/loaded_words.h"
#include "common/spirv/value_words.h"

namespace vkr::spirv {
namespace {

// Carries the origins of each word forwards through the module, until none changes. The order of
// instructions is ignored, so a variable has the origins of all that is stored to it.
class OriginTracer {
 public:
  OriginTracer(const Module& module, const Types& types)
      : module_(module), types_(types), progressions_(module, types), words_(module, types) {
    for (const Instruction& instruction : module.instructions())
      if (derives_pointer(instruction.op())) bases_[instruction[2]] = base_of(instruction[3]);
  }

  AddressLayout trace() {
    constexpr int kMaxRounds = 64;
    for (int round = 0; round < kMaxRounds && std::exchange(changed_, false); ++round)
      for (const Instruction& instruction : module_.instructions()) visit(instruction);
    return layout_of(std::move(loaded_), compared_);
  }

 private:
  using Value = std::vector<Origins>;

  uint32_t type_of(uint32_t id) const { return module_.definition(id).result_type(); }
  uint32_t pointee_of(uint32_t pointer) const { return module_.definition(type_of(pointer))[3]; }
  size_t word_count(uint32_t id) { return words_.of(type_of(id)).size(); }
  bool is_wide(uint32_t id) const { return scalar_bytes(types_.scalar(type_of(id))) == 8; }

  uint32_t base_of(uint32_t pointer) const {
    const auto found = bases_.find(pointer);
    return found != bases_.end() ? found->second : pointer;
  }

  // A function's own variables have no explicit layout, so offsets into them count words.
  bool is_local(uint32_t pointer) const {
    const Instruction type = module_.definition(type_of(pointer));
    return type.op() == spv::OpTypePointer &&
           (type[2] == spv::StorageClassFunction || type[2] == spv::StorageClassPrivate ||
            type[2] == spv::StorageClassWorkgroup);
  }

  Origins origins(uint32_t id, size_t word) {
    const Value& value = values_[id];
    return word < value.size() ? value[word] : Origins();
  }

  void add(Value& value, size_t word, const Origins& more, const Offsets& shift = {}) {
    if (more.empty()) return;
    if (word >= value.size()) value.resize(word + 1);
    changed_ = add_origins(value[word], more, shift) || changed_;
  }

  void copy(uint32_t to, uint32_t from, const Offsets& shift = {}) {
    for (size_t i = 0; i < std::min(values_[from].size(), word_count(to)); ++i)
      add(values_[to], i, origins(from, i), shift);
  }

  void use(const Origins& word, uint32_t how) {
    for (const auto& [origin, offsets] : word) loaded_[origin].uses |= how;
  }

  void compute_with(std::span<const uint32_t> ids) {
    for (const uint32_t id : ids)
      if (!is_difference(id))
        for (const Origins& word : values_[id]) use(word, LoadedWord::kComputedWith);
  }

  // The difference of two addresses in one buffer does not change when they are relocated.
  bool is_difference(uint32_t id) {
    Instruction value = module_.definition(id);
    if (value.op() == spv::OpUConvert || value.op() == spv::OpSConvert)
      value = module_.definition(value[3]);
    return value.op() == spv::OpISub && is_wide(value[4]) && !origins(value[4], 1).empty();
  }

  size_t loaded_word(uint32_t id, uint64_t number, const LoadedWord& initial) {
    const auto [known, is_new] = numbers_.try_emplace({id, number}, loaded_.size());
    if (is_new) loaded_.push_back(initial);
    return known->second;
  }

  size_t add_root(uint32_t id, std::optional<AddressRoot> root) {
    return loaded_word(id, UINT64_MAX, {root, id});
  }

  void declare(const Instruction& variable) {
    const uint32_t id = variable[2];
    std::optional<AddressRoot> root;
    if (variable[3] == spv::StorageClassPushConstant) root = AddressRoot();
    if (const auto binding = module_.decoration(id, spv::DecorationBinding))
      root = {AddressRoot::kBinding,
              module_.decoration(id, spv::DecorationDescriptorSet).value_or(0), *binding};
    if (!root && !is_local(id)) return;
    add(values_[id], 0, {{add_root(id, root), {}}});
    if (variable.size() > 4) store(id, values_[variable[4]]);
  }

  void declare_constant(const Instruction& constant) {
    const uint32_t id = constant[2];
    const auto number = module_.decoration(id, spv::DecorationSpecId);
    if (!number || !is_wide(id)) return;
    const size_t root = add_root(id, AddressRoot{AddressRoot::kSpecConstant, 0, *number});
    for (size_t i = 0; i < 2; ++i)
      add(values_[id], i, {{loaded_word(id, i, {{}, id, {{root, {4 * i}}}}), {}}});
  }

  uint32_t block_of(uint32_t pointer) {
    const Origins place = origins(pointer, 0);
    return is_address(module_, pointer) || place.empty() ? pointee_of(base_of(pointer))
                                                         : loaded_[place.begin()->first].block;
  }

  void access(uint32_t pointer) {
    if (!is_address(module_, pointer)) return;
    use(origins(pointer, 0), LoadedWord::kLowHalf);
    use(origins(pointer, 1), LoadedWord::kHighHalf);
  }

  // Calls `visit` with each word of a local variable that may be this word of the pointee.
  void for_each_local(uint32_t pointer, size_t word,
                      const std::function<void(Value&, size_t)>& visit) {
    for (const auto& [origin, offsets] : origins(pointer, 0)) {
      const uint32_t variable = loaded_[origin].block;
      offsets.for_each(word, {0, words_.of(pointee_of(variable)).size()}, [&](uint64_t at) {
        visit(contents_[variable], at);
        return true;
      });
    }
  }

  // `site` identifies the load, and `shift` is added to the pointer.
  Value load(uint32_t site, uint32_t pointer, uint32_t type, const Offsets& shift = {}) {
    access(pointer);
    const std::vector<ValueWords::Word>& words = words_.of(type);
    Value value(words.size());
    for (size_t i = 0; i < words.size() && !values_[pointer].empty(); ++i) {
      if (is_local(pointer)) {
        for_each_local(pointer, i, [&](Value& contents, size_t at) {
          if (at < contents.size()) add_origins(value[i], contents[at]);
        });
        continue;
      }
      Origins place;
      add_origins(place, origins(pointer, 0), shift + words[i].offsets);
      const uint32_t block = block_of(pointer);
      // All loads of one word of a variable are one, so that they share their uses.
      const bool is_fixed = place.size() == 1 && loaded_[place.begin()->first].root &&
                            place.begin()->second.is_exact();
      const size_t word = loaded_word(is_fixed ? block : site,
                                      is_fixed ? place.begin()->second.first : i, {{}, block});
      changed_ = add_origins(loaded_[word].place, place) || changed_;
      value[i] = {{word, {}}};
      if (words[i].is_low) use(value[i], LoadedWord::kLowHalf);
      if (words[i].is_high) use(value[i], LoadedWord::kHighHalf);
      for (const auto& [key, stored] : stored_[block])
        if (std::ranges::any_of(place, [&, at = stored.first](const auto& one) {
              return one.second.may_overlap(at);
            }))
          add_origins(value[i], stored.second);
    }
    return value;
  }

  void store(uint32_t pointer, const Value& value) {
    access(pointer);
    const std::vector<ValueWords::Word>& words = words_.of(pointee_of(pointer));
    for (size_t i = 0; i < std::min(value.size(), words.size()); ++i) {
      if (is_local(pointer)) {
        for_each_local(pointer, i,
                       [&](Value& contents, size_t at) { add(contents, at, value[i]); });
        continue;
      }
      use(value[i], words.size() > 1 ? LoadedWord::kStored : LoadedWord::kComputedWith);
      if (words[i].is_low) use(value[i], LoadedWord::kLowHalf);
      if (words[i].is_high) use(value[i], LoadedWord::kHighHalf);
      for (const auto& [origin, added] : value[i])
        if (!added.is_exact() || added.first != 0)
          loaded_[origin].uses |= LoadedWord::kStoredChanged;
      for (const auto& [base, offsets] : origins(pointer, 0)) {
        auto& [at, stored] = stored_[block_of(pointer)][{pointer, i, base}];
        at = offsets + words[i].offsets;
        changed_ = add_origins(stored, value[i]) || changed_;
      }
    }
  }

  void set(uint32_t id, const Value& value) {
    for (size_t i = 0; i < value.size(); ++i) add(values_[id], i, value[i]);
  }

  void follow_chain(const Instruction& chain) {
    std::span<const uint32_t> indices = chain.from(4);
    compute_with(indices);
    if (values_[chain[3]].empty()) return;
    uint32_t type = pointee_of(chain[3]);
    Offsets shift;
    if (!indices.empty() &&
        (chain.op() == spv::OpPtrAccessChain || chain.op() == spv::OpInBoundsPtrAccessChain)) {
      const auto stride = module_.decoration(type_of(chain[3]), spv::DecorationArrayStride);
      shift = stride ? progressions_.of(indices[0]).as_offset(*stride) : Offsets::any();
      indices = indices.subspan(1);
    }
    // The index into an array of descriptors selects a buffer, and no offset.
    bool selects_descriptor = module_.decoration(chain[3], spv::DecorationBinding) &&
                              module_.definition(type).op() != spv::OpTypeStruct;
    for (const uint32_t index : indices) {
      const ValueWords::Part part = words_.part(type, progressions_.of(index));
      if (!std::exchange(selects_descriptor, false))
        shift = shift + (is_local(chain[3]) ? part.in_words : part.in_memory);
      type = part.type;
    }
    add(values_[chain[2]], 0, origins(chain[3], 0), shift);
    add(values_[chain[2]], 1, origins(chain[3], 1));
  }

  void compose(const Instruction& instruction) {
    for (const ValueWords::Move& move : words_.moves_of(instruction))
      add(values_[instruction[2]], move.to, origins(move.value, move.from));
  }

  // Adding to an address, or setting bits of it, gives an address in the same buffer.
  void combine(const Instruction& instruction, uint32_t from, uint32_t other) {
    const uint32_t op = instruction.op();
    const size_t width = is_wide(from) ? 2 : 1;
    for (size_t i = 0; i < values_[from].size(); ++i) {
      Progression term = progressions_.of(other, i / width);
      if (op == spv::OpISub || op == spv::OpISubBorrow) term.first = 0 - term.first;
      if (op == spv::OpBitwiseAnd || op == spv::OpBitwiseXor) {
        const bool is_cleared =
            op == spv::OpBitwiseAnd && term.step == 0 &&
            (term.first >> (32 * (i % width)) & (i % width == 0 ? ~0xFFU : ~0U)) == 0;
        if (is_cleared) continue;
        term = {};
      }
      add(values_[instruction[2]], i, origins(from, i),
          i % width == 0 ? term.as_offset() : Offsets());
    }
  }

  // Either term of a sum may be the address, and the other is then an offset.
  void note_terms(uint32_t a, uint32_t b) {
    if (origins(a, 1).empty() || origins(b, 1).empty() || is_difference(a) || is_difference(b))
      return;
    for (const auto& one : origins(a, 0))
      for (const auto& other : origins(b, 0))
        if (one.first != other.first) loaded_[one.first].added_to.insert(other.first);
  }

  void compare(uint32_t a, uint32_t b) {
    const auto is_constant = [&](uint32_t id) {
      const uint32_t op = module_.definition(id).op();
      return op >= spv::OpConstant && op <= spv::OpConstantNull;
    };
    for (size_t i = 0; i < word_count(a) && !is_constant(a) && !is_constant(b); ++i) {
      const Origins first = origins(a, i);
      const Origins second = origins(b, i);
      use(first, LoadedWord::kCompared);
      use(second, LoadedWord::kCompared);
      for (const auto& one : first)
        for (const auto& other : second) compared_.emplace(one.first, other.first);
    }
  }

  // Conversions and shifts by 32 split an address into its halves, and join them.
  void move_halves(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    const uint32_t id = instruction[2];
    const uint32_t from = instruction[3];
    const size_t width = is_wide(id) ? 2 : 1;
    if (op == spv::OpUConvert || op == spv::OpSConvert) {
      for (size_t i = 0; i * width < word_count(id); ++i)
        add(values_[id], i * width, origins(from, is_wide(from) ? 2 * i : i));
    } else if (width == 2 && types_.value(instruction[4]) == 32U) {
      const size_t to = op == spv::OpShiftLeftLogical ? 1 : 0;
      add(values_[id], to, origins(from, 1 - to));
    } else {
      compute(instruction);
    }
  }

  void compute(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    const std::optional<uint64_t> constant = types_.value(instruction[4]);
    // Relocation keeps an address's alignment up to 256 bytes.
    if (op == spv::OpUMod && constant && *constant != 0 && 256 % *constant == 0) return;
    compute_with(instruction.from(3));
    // This may be a step in rounding an address.
    const bool shifts = op == spv::OpShiftLeftLogical || op == spv::OpShiftRightLogical;
    if (constant && is_wide(instruction[2]) &&
        (shifts ? *constant < 32
                : (op == spv::OpIMul || op == spv::OpUDiv) && *constant <= UINT32_MAX))
      copy(instruction[2], instruction[3], Offsets::any());
  }

  void call(const Instruction& instruction) {
    const Words& parameters = module_.parameters(instruction[3]);
    for (size_t i = 0; i < parameters.size(); ++i) copy(parameters[i], instruction[4 + i]);
    copy(instruction[2], instruction[3]);
  }

  void extended(const Instruction& instruction) {
    const uint32_t op = module_.glsl_function(instruction);
    if (op == 0) return;
    if (op != GLSLstd450UMin && op != GLSLstd450UMax && op != GLSLstd450UClamp &&
        op != GLSLstd450SMin && op != GLSLstd450SMax && op != GLSLstd450SClamp)
      return compute_with(instruction.from(5));
    for (const uint32_t operand : instruction.from(5)) copy(instruction[2], operand);
  }

  void visit(const Instruction& instruction) {
    const uint32_t op = instruction.op();
    const uint32_t id = instruction[2];
    // clang-format off
    switch (op) {
      case spv::OpFunction: function_ = id; return;
      case spv::OpReturnValue: return copy(function_, instruction[1]);
      case spv::OpFunctionCall: return call(instruction);
      case spv::OpVariable: return declare(instruction);
      case spv::OpSpecConstant: return declare_constant(instruction);
      case spv::OpSpecConstantOp: {
        Words plain{instruction[3], instruction[1], id};
        for (const uint32_t operand : instruction.from(4)) plain.push_back(operand);
        if (Instruction(plain).op() != op) visit(Instruction(plain));
        return;
      }
      case spv::OpLoad: case spv::OpAtomicLoad:
        if (module_.definition(type_of(instruction[3]))[2] == spv::StorageClassUniformConstant)
          return copy(id, instruction[3]);
        return set(id, load(id, instruction[3], instruction[1]));
      case spv::OpImageRead: case spv::OpImageFetch:
        return set(id, load(id, instruction[3], instruction[1], {0, {}, 4}));
      case spv::OpStore: return store(instruction[1], values_[id]);
      case spv::OpAtomicStore: return store(instruction[1], values_[instruction[4]]);
      case spv::OpCopyMemory: return store(instruction[1], load(instruction[1], id, pointee_of(id)));
      case spv::OpCopyObject: case spv::OpCopyLogical: case spv::OpBitcast: case spv::OpImage:
      case spv::OpSampledImage: case spv::OpConvertUToPtr: case spv::OpConvertPtrToU:
        return copy(id, instruction[3]);
      case spv::OpGroupNonUniformBroadcast: case spv::OpGroupNonUniformBroadcastFirst:
      case spv::OpGroupNonUniformShuffle: case spv::OpGroupNonUniformShuffleXor:
      case spv::OpGroupNonUniformShuffleUp: case spv::OpGroupNonUniformShuffleDown:
      case spv::OpGroupNonUniformQuadBroadcast: case spv::OpGroupNonUniformQuadSwap:
      case spv::OpGroupNonUniformRotateKHR:
        return copy(id, instruction[4]);
      case spv::OpSubgroupFirstInvocationKHR: case spv::OpSubgroupReadInvocationKHR:
        return copy(id, instruction[3]);
      case spv::OpSelect: copy(id, instruction[4]); return copy(id, instruction[5]);
      case spv::OpPhi:
        for (size_t word = 3; word < instruction.size(); word += 2) copy(id, instruction[word]);
        return;
      case spv::OpSpecConstantComposite: case spv::OpCompositeConstruct: case spv::OpCompositeExtract:
      case spv::OpCompositeInsert: case spv::OpVectorShuffle: case spv::OpVectorExtractDynamic:
      case spv::OpVectorInsertDynamic:
        return compose(instruction);
      case spv::OpISub: case spv::OpISubBorrow:
        compare(instruction[3], instruction[4]);
        return combine(instruction, instruction[3], instruction[4]);
      case spv::OpBitwiseXor: compute_with(instruction.from(3)); [[fallthrough]];
      case spv::OpIAdd: case spv::OpIAddCarry: case spv::OpBitwiseOr: case spv::OpBitwiseAnd:
        note_terms(instruction[3], instruction[4]);
        combine(instruction, instruction[3], instruction[4]);
        return combine(instruction, instruction[4], instruction[3]);
      case spv::OpUConvert: case spv::OpSConvert: case spv::OpShiftLeftLogical:
      case spv::OpShiftRightLogical:
        return move_halves(instruction);
      case spv::OpExtInst: return extended(instruction);
      default: break;
    }
    // clang-format on
    if (derives_pointer(op)) return follow_chain(instruction);
    if (op >= spv::OpIEqual && op <= spv::OpSLessThanEqual)
      return compare(instruction[3], instruction[4]);
    if (op >= spv::OpConvertFToU && op <= spv::OpBitCount) return compute(instruction);
    if (!is_atomic_update(op)) {
      for (const MemoryOperand& operand : memory_operands(instruction))
        access(instruction[operand.word]);
      return;
    }
    set(id, load(id, instruction[3], instruction[1]));
    store(instruction[3], values_[instruction[6]]);
  }

  const Module& module_;
  const Types& types_;
  const Progressions progressions_;
  ValueWords words_;
  uint32_t function_ = 0;
  bool changed_ = true;
  // The root of each pointer that an access chain or a copy derives.
  std::unordered_map<uint32_t, uint32_t> bases_;
  // A function's id stands for what it returns.
  std::unordered_map<uint32_t, Value> values_;
  std::unordered_map<uint32_t, Value> contents_;  // Of the local variables.
  // What is stored to each block and where, by the pointer, the word and the pointer's origin.
  std::unordered_map<uint32_t, std::map<std::array<size_t, 3>, std::pair<Offsets, Origins>>>
      stored_;
  std::vector<LoadedWord> loaded_;
  std::map<std::pair<uint32_t, uint64_t>, size_t> numbers_;  // Indices into `loaded_`.
  std::set<std::pair<size_t, size_t>> compared_;
};

}  // namespace

AddressLayout find_address_layout(const Module& module, const Types& types) {
  return OriginTracer(module, types).trace();
}

}  // namespace vkr::spirv
