#include "replay/instrument/instrumenter.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/validation.h"

namespace vkr {
namespace {

constexpr uint32_t kSpirv13 = 0x10300;
constexpr uint32_t kSpirv14 = 0x10400;
constexpr size_t kMaxReportWords = 1 << 25;

bool is_type(uint32_t op) { return op >= spv::OpTypeVoid && op <= spv::OpTypeForwardPointer; }

}  // namespace

Groups workgroup_size_of(const Shader& shader) {
  const auto& size = shader.interface.workgroup_size;
  if (!size) throw Error::could_not("the workgroup size could not be evaluated");
  return {static_cast<uint32_t>((*size)[0]), static_cast<uint32_t>((*size)[1]),
          static_cast<uint32_t>((*size)[2])};
}

Instrumenter::Instrumenter(const Analysis& analysis)
    : Builder(analysis.module), analysis_(analysis), instrumented_{analysis.shader} {
  const spirv::Module& module = analysis.module;
  for (const spirv::Instruction& instruction : module.instructions()) {
    if (is_type(instruction.op()) || instruction.op() == spv::OpLine) break;
    ++annotations_end_;
    // Under the Vulkan memory model, Device scope would need the vulkanMemoryModelDeviceScope
    // feature.
    if (instruction.op() == spv::OpMemoryModel && instruction[2] == spv::MemoryModelVulkan)
      scope_ = spv::ScopeQueueFamily;
    if (instruction.op() == spv::OpDecorate && instruction[2] == spv::DecorationBuiltIn)
      builtins_[instruction[3]] = {instruction[1],
                                   module.definition(analysis.type_of(instruction[1]))[3]};
  }
  for (const spirv::Resource& resource : analysis.shader.interface.resources)
    instrumented_.binding = std::max(instrumented_.binding, resource.binding + 1);

  disable_unrolling();
}

uint32_t Instrumenter::declare_report(uint32_t element, uint32_t stride_bytes) {
  const uint32_t array = type(spv::OpTypeRuntimeArray, {element});
  const uint32_t block = type(spv::OpTypeStruct, {array});
  const uint32_t id = variable(spv::StorageClassStorageBuffer, block);
  annotate(spv::OpDecorate, {array, spv::DecorationArrayStride, stride_bytes});
  annotate(spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
  annotate(spv::OpDecorate, {block, spv::DecorationBlock});
  annotate(spv::OpDecorate, {id, spv::DecorationDescriptorSet, 0});
  annotate(spv::OpDecorate, {id, spv::DecorationBinding, instrumented_.binding});
  if (analysis_.module.version() >= kSpirv14) interface_.insert(id);
  return id;
}

// Turns Unroll into DontUnroll. A driver can take minutes to compile an unrolled loop that contains
// instrumentation.
void Instrumenter::disable_unrolling() {
  for (const spirv::Block& block : analysis_.flow.blocks())
    if (const spirv::Instruction& merge = analysis_.at(block.tail);
        merge.op() == spv::OpLoopMerge && merge[3] == spv::LoopControlUnrollMask)
      replace(block.tail, spirv::instruction(spv::OpLoopMerge,
                                             {merge[1], merge[2], spv::LoopControlDontUnrollMask}));
}

void Instrumenter::annotate(spv::Op op, const Words& operands) {
  insert_before(annotations_end_, spirv::instruction(op, operands));
}

uint32_t Instrumenter::variable(spv::StorageClass storage, uint32_t pointee) {
  const uint32_t pointer = pointer_type(storage, pointee);
  const uint32_t id = new_id();
  add_global(spirv::instruction(spv::OpVariable, {pointer, id, storage}));
  return id;
}

void Instrumenter::require(spv::Capability capability) {
  std::vector<uint32_t>& all = instrumented_.shader.interface.capabilities;
  if (std::ranges::find(all, capability) != all.end()) return;
  all.push_back(capability);
  insert_before(0, spirv::instruction(spv::OpCapability, {capability}));
}

uint32_t Instrumenter::reserve(const Words& initial) {
  Words& report = instrumented_.report;
  if (report.size() + initial.size() > kMaxReportWords)
    throw Error::could_not("instrumenting the shader would need more than {} for its report buffer",
                           size_text(4 * kMaxReportWords));
  report.insert(report.end(), initial.begin(), initial.end());
  return report.size() - initial.size();
}

uint32_t Instrumenter::builtin(spv::BuiltIn which, uint32_t component) {
  const bool is_scalar = which == spv::BuiltInSubgroupSize || which == spv::BuiltInSubgroupId ||
                         which == spv::BuiltInSubgroupLocalInvocationId;
  const uint32_t plain = is_scalar ? uint_type() : uvec_type(3);
  if (!builtins_.contains(which)) {
    builtins_[which] = {variable(spv::StorageClassInput, plain), plain};
    annotate(spv::OpDecorate, {builtins_[which].first, spv::DecorationBuiltIn, which});
  }
  const auto [id, declared] = builtins_[which];
  interface_.insert(id);
  uint32_t loaded = value(spv::OpLoad, declared, {id});
  if (declared != plain) loaded = value(spv::OpBitcast, plain, {loaded});
  return is_scalar ? loaded : uint_op(spv::OpCompositeExtract, {loaded, component});
}

uint32_t Instrumenter::position_in(spv::BuiltIn which, const Groups& first, const Groups& size) {
  uint32_t position = constant(0);
  for (const uint32_t axis : {2, 1, 0})
    position = uint_op(spv::OpIAdd, {uint_op(spv::OpIMul, {position, constant(size[axis])}),
                                     plus(builtin(which, axis), 0 - first[axis])});
  return position;
}

uint32_t Instrumenter::pointer_to(uint32_t index) {
  if (report_variable_ == 0) report_variable_ = declare_report(uint_type(), 4);
  return value(spv::OpAccessChain, pointer_type(spv::StorageClassStorageBuffer, uint_type()),
               {report_variable_, constant(0), index});
}

uint32_t Instrumenter::load(uint32_t index) {
  return uint_op(spv::OpAtomicLoad, {pointer_to(index), constant(scope_), constant(0)});
}

void Instrumenter::store(uint32_t index, uint32_t word) {
  statement(spv::OpAtomicStore, {pointer_to(index), constant(scope_), constant(0), word});
}

void Instrumenter::store_four(uint32_t index, const Words& words) {
  if (vector_variable_ == 0) vector_variable_ = declare_report(uvec_type(4), 16);
  const uint32_t pointer =
      value(spv::OpAccessChain, pointer_type(spv::StorageClassStorageBuffer, uvec_type(4)),
            {vector_variable_, constant(0), index});
  statement(spv::OpStore, {pointer, value(spv::OpCompositeConstruct, uvec_type(4), words)});
}

uint32_t Instrumenter::atomic(spv::Op op, uint32_t index, uint32_t operand) {
  return uint_op(op, {pointer_to(index), constant(scope_), constant(0), operand});
}

void Instrumenter::call(uint32_t function, Words arguments) {
  arguments.insert(arguments.begin(), function);
  value(spv::OpFunctionCall, type(spv::OpTypeVoid), arguments);
}

uint32_t Instrumenter::global(spv::StorageClass storage, uint32_t of_type) {
  const uint32_t id = variable(storage, of_type);
  if (analysis_.module.version() >= kSpirv14) interface_.insert(id);
  return id;
}

uint32_t Instrumenter::private_words(uint32_t count) {
  const uint32_t array = type(spv::OpTypeArray, {uint_type(), constant(count)});
  const uint32_t pointer = pointer_type(spv::StorageClassPrivate, array);
  const uint32_t zeros = null_constant(array);
  const uint32_t id = new_id();
  add_global(spirv::instruction(spv::OpVariable, {pointer, id, spv::StorageClassPrivate, zeros}));
  if (analysis_.module.version() >= kSpirv14) interface_.insert(id);
  return id;
}

uint32_t Instrumenter::private_word(uint32_t array, uint32_t index) {
  return value(spv::OpAccessChain, pointer_type(spv::StorageClassPrivate, uint_type()),
               {array, index});
}

void Instrumenter::for_each(const Words& values,
                            const std::function<void(uint32_t, uint32_t)>& body) {
  repeat(values.size(), [&](uint32_t index) {
    uint32_t chosen = values[0];
    for (uint32_t i = 1; i < values.size(); ++i)
      chosen =
          uint_op(spv::OpSelect, {bool_op(spv::OpIEqual, {index, constant(i)}), values[i], chosen});
    body(index, chosen);
  });
}

void Instrumenter::loop(uint32_t first, uint32_t end, uint32_t step,
                        const std::function<void(uint32_t)>& body) {
  const uint32_t before = new_id();
  const uint32_t header = new_id();
  const uint32_t inside = new_id();
  const uint32_t continue_block = new_id();
  const uint32_t after = new_id();
  const uint32_t next = new_id();
  const auto start_block = [&](uint32_t label) {
    statement(spv::OpBranch, {label});
    statement(spv::OpLabel, {label});
  };
  start_block(before);
  start_block(header);
  const uint32_t index = uint_op(spv::OpPhi, {first, before, next, continue_block});
  const uint32_t goes_on = bool_op(spv::OpULessThan, {index, end});
  statement(spv::OpLoopMerge, {after, continue_block, spv::LoopControlDontUnrollMask});
  statement(spv::OpBranchConditional, {goes_on, inside, after});
  statement(spv::OpLabel, {inside});
  body(index);
  start_block(continue_block);
  statement(spv::OpIAdd, {uint_type(), next, index, step});
  statement(spv::OpBranch, {header});
  statement(spv::OpLabel, {after});
}

InstrumentedShader Instrumenter::finish_shader(const std::string& compiler) {
  const spirv::Instruction entry = analysis_.module.entry_point(analysis_.shader.state.entry_point);
  for (const uint32_t id : entry.from(4 + entry.string(3).size() / 4)) interface_.erase(id);
  Words operands(entry.from(1).begin(), entry.from(1).end());
  operands.insert(operands.end(), interface_.begin(), interface_.end());
  if (wrapper_ != 0) operands[1] = wrapper_;
  for (size_t place = 0; place < annotations_end_; ++place) {
    const spirv::Instruction& old = analysis_.at(place);
    if (old.from(0).data() == entry.from(0).data())
      replace(place, spirv::instruction(spv::OpEntryPoint, operands));
    if ((old.op() == spv::OpExecutionMode || old.op() == spv::OpExecutionModeId) &&
        old[1] == entry[2]) {
      Words mode = old.copy();
      mode.at(1) = operands[1];
      replace(place, mode);
    }
  }

  Shader& shader = instrumented_.shader;
  shader.spirv = finish();
  shader.interface.version = shader.spirv[1] = std::max(shader.spirv[1], kSpirv13);
  if (instrumented_.report.empty()) reserve({0});
  try {
    for (const std::string& note :
         validate_variant(shader.spirv, analysis_.shader.spirv, "it", compiler))
      shader.notes.push_back(note);
  } catch (const Error& error) {
    throw Error::could_not("the shader could not be instrumented: {}", error.what());
  }
  return std::move(instrumented_);
}

}  // namespace vkr
