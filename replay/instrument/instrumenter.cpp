#include "replay/instrument/instrumenter.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/validation.h"

namespace vkr {
namespace {

constexpr uint32_t kSpirv13 = 0x10300;
constexpr uint32_t kSpirv15 = 0x10500;
constexpr size_t kMaxReportWords = 1 << 25;

}  // namespace

Instrumenter::Instrumenter(const Analysis& analysis)
    : ShaderEditor(analysis), instrumented_{analysis.shader} {
  // Under the Vulkan memory model, Device scope would need the vulkanMemoryModelDeviceScope
  // feature.
  for (const spirv::Instruction& instruction : analysis.module.instructions())
    if (instruction.op() == spv::OpMemoryModel && instruction[2] == spv::MemoryModelVulkan)
      scope_ = spv::ScopeQueueFamily;
  for (const spirv::Resource& resource : analysis.shader.interface.resources)
    instrumented_.binding = std::max(instrumented_.binding, resource.binding + 1);

  disable_unrolling();
}

uint32_t Instrumenter::declare_report(uint32_t element, uint32_t stride_bytes) {
  const uint32_t array = type(spv::OpTypeRuntimeArray, {element});
  const uint32_t block = type(spv::OpTypeStruct, {array});
  const uint32_t id = global(spv::StorageClassStorageBuffer, block);
  annotate(spv::OpDecorate, {array, spv::DecorationArrayStride, stride_bytes});
  annotate(spv::OpMemberDecorate, {block, 0, spv::DecorationOffset, 0});
  annotate(spv::OpDecorate, {block, spv::DecorationBlock});
  annotate(spv::OpDecorate, {id, spv::DecorationDescriptorSet, 0});
  annotate(spv::OpDecorate, {id, spv::DecorationBinding, instrumented_.binding});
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

uint32_t Instrumenter::reserve(const Words& initial) {
  Words& report = instrumented_.report;
  if (report.size() + initial.size() > kMaxReportWords)
    throw Error::could_not("instrumenting the shader would need more than {} for its report buffer",
                           size_text(4 * kMaxReportWords));
  report.insert(report.end(), initial.begin(), initial.end());
  return report.size() - initial.size();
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

uint32_t Instrumenter::branch_choice(const spirv::Instruction& branch, const Words& targets) {
  if (branch.op() == spv::OpBranchConditional) return select(branch[1], constant(0), constant(1));
  const uint32_t type = analysis_.type_of(branch[1]);
  uint32_t choice = constant(0);
  for (const spirv::SwitchCase& one : spirv::cases_of(analysis_.module, branch)) {
    const uint32_t literal = constant_of(type != 0 ? type : uint_type(), one.literal);
    choice = select(bool_op(spv::OpIEqual, {branch[1], literal}),
                    constant(std::ranges::find(targets, one.target) - targets.begin()), choice);
  }
  return choice;
}

InstrumentedShader Instrumenter::finish_shader(const std::string& compiler) {
  Shader& shader = instrumented_.shader;
  if (added_capabilities_.contains(spv::CapabilityShaderNonUniform) &&
      analysis_.module.version() < kSpirv15) {
    size_t place = 0;
    while (analysis_.at(place).op() == spv::OpCapability) ++place;
    insert_before(place, spirv::instruction(spv::OpExtension,
                                            spirv::string_words("SPV_EXT_descriptor_indexing")));
  }
  shader.spirv = finish_module();
  shader.interface.capabilities.insert(shader.interface.capabilities.end(),
                                       added_capabilities_.begin(), added_capabilities_.end());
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
