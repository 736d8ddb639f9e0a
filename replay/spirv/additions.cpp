#include "replay/spirv/additions.h"

#include <algorithm>

#include "replay/spirv/editor.h"

namespace vkr::spirv {
namespace {

bool can_be_added(uint32_t op) {
  return op == spv::OpCapability || op == spv::OpExtension || op == spv::OpExecutionMode;
}

bool is_float_control(const Instruction& instruction) {
  if (instruction.op() == spv::OpExtension)
    return instruction.string(1) == "SPV_KHR_float_controls";
  if (instruction.op() == spv::OpCapability)
    return instruction[1] >= spv::CapabilityDenormPreserve &&
           instruction[1] <= spv::CapabilityRoundingModeRTZ;
  return instruction[2] >= spv::ExecutionModeDenormPreserve &&
         instruction[2] <= spv::ExecutionModeRoundingModeRTZ;
}

// These two execution modes say how invocations reconverge. Decompiled GLSL loses them.
bool is_reconvergence_control(const Instruction& instruction) {
  constexpr uint32_t kMaximallyReconverges = 6023;
  if (instruction.op() == spv::OpExtension)
    return instruction.string(1) == "SPV_KHR_maximal_reconvergence" ||
           instruction.string(1) == "SPV_KHR_subgroup_uniform_control_flow";
  return instruction.op() == spv::OpExecutionMode &&
         (instruction[2] == kMaximallyReconverges ||
          instruction[2] == spv::ExecutionModeSubgroupUniformControlFlowKHR);
}

Additions declarations_of(const Module& module) {
  Additions all;
  for (const Instruction& instruction : module.instructions()) {
    if (!can_be_added(instruction.op()) || !is_valid_addition(instruction.copy())) continue;
    all.push_back(instruction.copy());
    if (instruction.op() == spv::OpExecutionMode) all.back()[1] = 0;
  }
  return all;
}

// Returns the module without its capabilities, extensions and execution modes.
Words code_of(const Words& words) {
  const Module module(words, "the shader");
  Words code(module.header().begin(), module.header().end());
  for (const Instruction& instruction : module.instructions())
    if (!can_be_added(instruction.op()))
      code.insert(code.end(), instruction.from(0).begin(), instruction.from(0).end());
  return code;
}

}  // namespace

bool is_valid_addition(const Words& instruction) {
  return instruction.size() >= 2 && instruction[0] >> spv::WordCountShift == instruction.size() &&
         can_be_added(Instruction(instruction).op());
}

bool same_code(const Words& a, const Words& b) { return code_of(a) == code_of(b); }

Additions find_additions(const Words& captured, const Words& compiled) {
  const bool take_all = same_code(captured, compiled);
  const Additions present = declarations_of(Module(compiled, "the compiled shader"));
  Additions additions = declarations_of(Module(captured, "the captured shader"));
  std::erase_if(additions, [&](const Words& words) {
    return std::ranges::find(present, words) != present.end() ||
           !(take_all || is_float_control(Instruction(words)) ||
             is_reconvergence_control(Instruction(words)));
  });
  return additions;
}

Additions float_controls_of(const Words& words) {
  Additions all = declarations_of(Module(words, "the captured shader"));
  std::erase_if(all, [](const Words& one) { return !is_float_control(Instruction(one)); });
  return all;
}

Words apply_additions(const Words& words, const Additions& additions,
                      const std::string& entry_point) {
  const Module module(words, "the shader");
  const Additions present = declarations_of(module);
  Editor editor(module);
  const auto end_of = [&](std::initializer_list<uint32_t> ops) {
    size_t end = 0;
    for (size_t i = 0; i < module.instructions().size(); ++i)
      if (std::ranges::find(ops, module.instructions()[i].op()) != ops.end()) end = i + 1;
    return end;
  };
  for (Words addition : additions) {
    if (std::ranges::find(present, addition) != present.end()) continue;
    const uint32_t op = Instruction(addition).op();
    if (op == spv::OpExecutionMode) {
      addition[1] = module.entry_point(entry_point)[2];
      editor.insert_before(
          end_of({spv::OpEntryPoint, spv::OpExecutionMode, spv::OpExecutionModeId}), addition);
    } else {
      editor.insert_before(end_of({spv::OpCapability, op}), addition);
    }
  }
  return editor.finish();
}

}  // namespace vkr::spirv
