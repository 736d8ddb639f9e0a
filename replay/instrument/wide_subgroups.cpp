#include "replay/instrument/wide_subgroups.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/vulkan/tables.h"
#include "replay/instrument/access_path.h"
#include "replay/spirv/analysis/barriers.h"

namespace vkr {
namespace {

// How a reduction or a scan joins two values: by an opcode, or by a function of GLSL.std.450.
struct Combination {
  spv::Op group_op;
  spv::Op op;
  GLSLstd450 function = GLSLstd450Bad;
};

constexpr Combination kCombinations[] = {
    {spv::OpGroupNonUniformIAdd, spv::OpIAdd},
    {spv::OpGroupNonUniformFAdd, spv::OpFAdd},
    {spv::OpGroupNonUniformIMul, spv::OpIMul},
    {spv::OpGroupNonUniformFMul, spv::OpFMul},
    {spv::OpGroupNonUniformSMin, spv::OpExtInst, GLSLstd450SMin},
    {spv::OpGroupNonUniformUMin, spv::OpExtInst, GLSLstd450UMin},
    {spv::OpGroupNonUniformFMin, spv::OpExtInst, GLSLstd450NMin},
    {spv::OpGroupNonUniformSMax, spv::OpExtInst, GLSLstd450SMax},
    {spv::OpGroupNonUniformUMax, spv::OpExtInst, GLSLstd450UMax},
    {spv::OpGroupNonUniformFMax, spv::OpExtInst, GLSLstd450NMax},
    {spv::OpGroupNonUniformBitwiseAnd, spv::OpBitwiseAnd},
    {spv::OpGroupNonUniformBitwiseOr, spv::OpBitwiseOr},
    {spv::OpGroupNonUniformBitwiseXor, spv::OpBitwiseXor},
    {spv::OpGroupNonUniformLogicalAnd, spv::OpLogicalAnd},
    {spv::OpGroupNonUniformLogicalOr, spv::OpLogicalOr},
    {spv::OpGroupNonUniformLogicalXor, spv::OpLogicalNotEqual},
    {spv::OpGroupNonUniformAll, spv::OpLogicalAnd},
    {spv::OpGroupNonUniformAny, spv::OpLogicalOr},
};

[[noreturn]] void refuse_emulation(const std::string& what) {
  throw Error::could_not("{} is not emulated", what);
}

void expect_emulated_capabilities(const Shader& shader) {
  const std::set<std::string> emulated{"GroupNonUniform",         "GroupNonUniformVote",
                                       "GroupNonUniformBallot",   "GroupNonUniformArithmetic",
                                       "GroupNonUniformShuffle",  "GroupNonUniformShuffleRelative",
                                       "GroupNonUniformClustered"};
  for (const uint32_t capability : shader.interface.capabilities)
    for (const std::string& name : capability_names(capability))
      for (const char* start : {"Group", "Subgroup", "Cooperative", "WorkgroupMemoryExplicit"})
        if (name.starts_with(start) && !emulated.contains(name)) refuse_emulation(name);
}

class SubgroupEmulator {
 public:
  SubgroupEmulator(const Analysis& analysis, uint32_t size, Convergence convergence)
      : analysis_(analysis),
        code_(analysis),
        size_(size),
        workgroup_(workgroup_size_of(analysis.shader)),
        invocations_(workgroup_[0] * workgroup_[1] * workgroup_[2]) {
    for (const spirv::Instruction& one : analysis.module.instructions()) {
      if (one.op() == spv::OpExtInstImport && one.string(2) == "GLSL.std.450") library_ = one[1];
      if (one.op() == spv::OpMemoryModel) has_vulkan_model_ = one[2] == spv::MemoryModelVulkan;
    }
    if (convergence == Convergence::kChecked) prepare_convergence_check();
  }

  InstrumentedShader finish() {
    for (const size_t place : analysis_.places()) rewrite(place);
    InstrumentedShader result = code_.finish_shader("");
    result.shader.has_emulated_subgroups = true;
    result.shader.state.required_subgroup_size = 0;
    result.shader.state.stage_flags &= ~VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    return result;
  }

 private:
  // Emits a read of the operation's first operand, from the invocation with the given index.
  using Read = std::function<uint32_t(uint32_t)>;
  // Emits the operation's result. `argument` is the id of its second operand.
  using Compute = std::function<uint32_t(const Read&, uint32_t argument)>;

  uint32_t own_index() { return code_.position_in(spv::BuiltInLocalInvocationId, {}, workgroup_); }
  uint32_t masked(uint32_t id, uint32_t mask) {
    return code_.uint_op(spv::OpBitwiseAnd, {id, code_.constant(mask)});
  }
  uint32_t own_lane() { return masked(own_index(), size_ - 1); }

  void emit_barrier() {
    uint32_t semantics = spv::MemorySemanticsAcquireReleaseMask;
    semantics |= spv::MemorySemanticsWorkgroupMemoryMask;
    if (has_vulkan_model_)
      semantics |= spv::MemorySemanticsMakeAvailableMask | spv::MemorySemanticsMakeVisibleMask;
    const uint32_t scope = code_.constant(spv::ScopeWorkgroup);
    code_.statement(spv::OpControlBarrier, {scope, scope, code_.constant(semantics)});
  }

  uint32_t shared_array(uint32_t type) {
    return code_.global(spv::StorageClassWorkgroup,
                        code_.type(spv::OpTypeArray, {type, code_.constant(invocations_)}));
  }
  uint32_t element(uint32_t array, uint32_t type, uint32_t index) {
    return code_.value(spv::OpAccessChain, code_.pointer_type(spv::StorageClassWorkgroup, type),
                       {array, code_.minimum(index, code_.constant(invocations_ - 1))});
  }
  uint32_t shared_access() const {
    return has_vulkan_model_ ? spv::MemoryAccessNonPrivatePointerMask : spv::MemoryAccessMaskNone;
  }
  void store_own(uint32_t array, uint32_t type, uint32_t value) {
    code_.statement(spv::OpStore, {element(array, type, own_index()), value, shared_access()});
  }
  uint32_t load_shared(uint32_t array, uint32_t type, uint32_t index) {
    return code_.value(spv::OpLoad, type, {element(array, type, index), shared_access()});
  }

  // Each invocation keeps a hash of the operations that it has reached, and compares it with the
  // next invocation's. It starts with none, because shared memory holds old values.
  void prepare_convergence_check() {
    histories_ = shared_array(code_.uint_type());
    code_.reserve({0});
    code_.wrap_entry(code_.procedure({}, [&](const Words&) {
      store_own(histories_, code_.uint_type(), code_.constant(0));
      emit_barrier();
      code_.call(code_.entry(), {});
    }));
  }

  // Emits the barrier after which the other invocations' operands can be read.
  void emit_arrival(size_t place) {
    if (histories_ == 0) return emit_barrier();
    const uint32_t uint = code_.uint_type();
    const uint32_t history =
        code_.plus(code_.times(load_shared(histories_, uint, own_index()), 65599), place);
    store_own(histories_, uint, history);
    emit_barrier();
    const uint32_t next =
        code_.uint_op(spv::OpUMod, {code_.plus(own_index(), 1), code_.constant(invocations_)});
    code_.if_then(code_.bool_op(spv::OpINotEqual, {load_shared(histories_, uint, next), history}),
                  [&] { code_.store(code_.constant(0), code_.constant(1)); });
  }

  // Returns a function that exchanges a value of the type among the workgroup.
  uint32_t add_exchange(size_t place, uint32_t type, const Compute& compute) {
    if (!operands_.contains(type)) operands_[type] = shared_array(type);
    const uint32_t array = operands_[type];
    return code_.function(type, {type, code_.uint_type()}, [&](const Words& parameters) {
      store_own(array, type, parameters[0]);
      emit_arrival(place);
      const uint32_t result =
          compute([&](uint32_t index) { return load_shared(array, type, index); }, parameters[1]);
      emit_barrier();
      return result;
    });
  }

  void replace_with_exchange(size_t place, uint32_t operand, uint32_t argument,
                             const Compute& compute) {
    const spirv::Instruction& old = analysis_.at(place);
    const uint32_t function = add_exchange(place, old[1], compute);
    const uint32_t second =
        argument != 0 ? emit_index(code_, analysis_, argument) : code_.constant(0);
    code_.statement(spv::OpFunctionCall, {old[1], old[2], function, operand, second});
    code_.replace(place, code_.take_code());
  }

  uint32_t emit_combined(const Combination& how, uint32_t type, uint32_t a, uint32_t b) {
    if (how.op != spv::OpExtInst) return code_.value(how.op, type, {a, b});
    if (library_ == 0) refuse_emulation("a minimum or maximum without GLSL.std.450");
    return code_.value(spv::OpExtInst, type, {library_, how.function, a, b});
  }

  void rewrite_reduction(size_t place, const Combination& how) {
    const spirv::Instruction& old = analysis_.at(place);
    const bool is_vote = old.size() == 5;
    const uint32_t kind = is_vote ? uint32_t{spv::GroupOperationReduce} : old[4];
    const bool is_exclusive = kind == spv::GroupOperationExclusiveScan;
    if (is_exclusive && how.op != spv::OpIAdd && how.op != spv::OpFAdd)
      refuse_emulation("an exclusive scan other than a sum");
    const uint64_t span = kind == spv::GroupOperationClusteredReduce
                              ? analysis_.types.value(old[6]).value_or(0)
                              : size_;
    if (span == 0 || span > size_) refuse_emulation("this size of a cluster");
    const uint32_t type = old[1];
    const uint32_t total = code_.global(spv::StorageClassPrivate, type);
    replace_with_exchange(place, old[is_vote ? 4 : 5], 0, [&](const Read& read, uint32_t) {
      const uint32_t first = masked(own_index(), ~(span - 1));
      uint32_t end = code_.minimum(code_.plus(first, span), code_.constant(invocations_));
      if (is_exclusive || kind == spv::GroupOperationInclusiveScan)
        end = code_.plus(own_index(), is_exclusive ? 0 : 1);
      code_.statement(spv::OpStore,
                      {total, is_exclusive ? code_.null_constant(type) : read(first)});
      code_.loop(
          code_.plus(first, is_exclusive ? 0 : 1), end, code_.constant(1), [&](uint32_t index) {
            const uint32_t so_far = code_.value(spv::OpLoad, type, {total});
            code_.statement(spv::OpStore, {total, emit_combined(how, type, so_far, read(index))});
          });
      return code_.value(spv::OpLoad, type, {total});
    });
  }

  // `to_lane` joins the invocation's lane and the argument. With OpNop, the argument is the lane.
  void rewrite_shuffle(size_t place, spv::Op to_lane) {
    const spirv::Instruction& old = analysis_.at(place);
    replace_with_exchange(place, old[4], old[5], [&](const Read& read, uint32_t argument) {
      const uint32_t lane =
          to_lane == spv::OpNop ? argument : code_.uint_op(to_lane, {own_lane(), argument});
      return read(
          code_.uint_op(spv::OpIAdd, {masked(own_index(), ~(size_ - 1)), masked(lane, size_ - 1)}));
    });
  }

  // For an instruction that needs no operand of another invocation, but needs them all to be there.
  void insert_meeting(size_t place) {
    const uint32_t meet = code_.procedure({}, [&](const Words&) {
      emit_arrival(place);
      emit_barrier();
    });
    code_.call(meet, {});
    code_.insert_before(place, code_.take_code());
  }

  // Returns 0 unless the variable is a built-in that depends on the subgroup size.
  uint32_t emit_builtin(uint32_t variable) {
    const uint32_t which =
        analysis_.module.decoration(variable, spv::DecorationBuiltIn).value_or(0);
    if (which >= spv::BuiltInSubgroupEqMask && which <= spv::BuiltInSubgroupLtMask)
      refuse_emulation("a subgroup mask");
    if (which == spv::BuiltInSubgroupSize) return code_.constant(size_);
    if (which == spv::BuiltInNumSubgroups)
      return code_.constant((invocations_ + size_ - 1) / size_);
    if (which == spv::BuiltInSubgroupLocalInvocationId) return own_lane();
    if (which != spv::BuiltInSubgroupId) return 0;
    return code_.uint_op(spv::OpUDiv, {own_index(), code_.constant(size_)});
  }

  void rewrite(size_t place) {
    const spirv::Instruction& old = analysis_.at(place);
    const auto op = static_cast<spv::Op>(old.op());
    const auto* how = std::ranges::find(kCombinations, op, &Combination::group_op);
    if (how != std::end(kCombinations)) return rewrite_reduction(place, *how);
    switch (op) {
      case spv::OpGroupNonUniformBroadcast:
      case spv::OpGroupNonUniformBroadcastFirst:
      case spv::OpGroupNonUniformShuffle:
        return rewrite_shuffle(place, spv::OpNop);
      case spv::OpGroupNonUniformShuffleXor:
        return rewrite_shuffle(place, spv::OpBitwiseXor);
      case spv::OpGroupNonUniformShuffleUp:
        return rewrite_shuffle(place, spv::OpISub);
      case spv::OpGroupNonUniformShuffleDown:
        return rewrite_shuffle(place, spv::OpIAdd);
      case spv::OpGroupNonUniformElect:
        insert_meeting(place);
        code_.statement(spv::OpIEqual, {old[1], old[2], own_lane(), code_.constant(0)});
        return code_.replace(place, code_.take_code());
      case spv::OpControlBarrier:
      case spirv::kControlBarrierWait:
        if (analysis_.types.value(old[1]) == uint64_t{spv::ScopeSubgroup}) insert_meeting(place);
        return;
      case spv::OpLoad:
      case spv::OpAccessChain:
      case spv::OpCopyObject:
        if (const uint32_t number = emit_builtin(old[3])) {
          if (op != spv::OpLoad) refuse_emulation("a pointer to a subgroup built-in");
          code_.statement(spv::OpBitcast, {old[1], old[2], number});
          code_.replace(place, code_.take_code());
        }
        return;
      default:
        if (op >= spv::OpGroupNonUniformElect && op <= spv::OpGroupNonUniformQuadSwap)
          refuse_emulation(strf("the subgroup operation with opcode {}", old.op()));
    }
  }

  const Analysis& analysis_;
  Instrumenter code_;
  uint32_t size_;
  Groups workgroup_;
  uint32_t invocations_;
  uint32_t library_ = 0;  // The id of GLSL.std.450.
  bool has_vulkan_model_ = false;
  uint32_t histories_ = 0;                 // A shared array, if convergence is checked.
  std::map<uint32_t, uint32_t> operands_;  // A shared array for each type.
};

}  // namespace

InstrumentedShader emulate_subgroups(const Analysis& analysis, uint32_t size,
                                     Convergence convergence) {
  expect_emulated_capabilities(analysis.shader);
  return SubgroupEmulator(analysis, size, convergence).finish();
}

}  // namespace vkr
