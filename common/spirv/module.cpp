#include "common/spirv/module.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr::spirv {

Words words_from(ByteView bytes, const std::string& source) {
  if (bytes.size() < 4 || bits_of(bytes.first(4)) != spv::MagicNumber)
    throw Error::bad_input("{} is not SPIR-V: it does not start with the magic number", source);
  if (bytes.size() % 4 != 0 || bytes.size() < 4 * kHeaderWords)
    throw Error::bad_input("{} is cut short: {} bytes cannot be SPIR-V", source, bytes.size());
  Words words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

Module::Module(std::span<const uint32_t> words, std::string source)
    : words_(words), source_(std::move(source)) {
  if (words.size() < kHeaderWords || words[0] != spv::MagicNumber)
    throw Error::bad_input("{} is not SPIR-V: it has no header", source_);
  uint32_t function = 0;
  for (size_t at = kHeaderWords; at < words.size();) {
    const size_t size = words[at] >> spv::WordCountShift;
    if (size == 0 || size > words.size() - at)
      throw Error::bad_input(
          "{} is damaged: the instruction at word {} claims to have {} words, but only {} are left",
          source_, at, size, words.size() - at);
    Instruction& instruction = instructions_.emplace_back(words.subspan(at, size));
    refine_layout(instruction);
    index(instruction);
    if (instruction.op() == spv::OpFunction) function = instruction[2];
    if (instruction.op() == spv::OpFunctionParameter)
      parameters_[function].push_back(instruction[2]);
    at += size;
  }
}

void Module::refine_layout(Instruction& instruction) const {
  // The literal of a case is as wide as the selector.
  if (instruction.op() == spv::OpSwitch && definition(type_of(instruction[1]))[2] > 32)
    instruction.layout_ = "ii*nni";
  // A type and then an id that nothing has defined can only be a result.
  if (!instruction.is_known() && definition(instruction[1]).name().starts_with("OpType") &&
      instruction[2] != 0 && !definitions_.contains(instruction[2]))
    instruction.layout_ = "TR*?";
}

void Module::index(const Instruction& instruction) {
  const uint32_t target = instruction[1];
  switch (instruction.op()) {
    case spv::OpName:
      names_[key(target, kNoMember)] = instruction.string(2);
      break;
    case spv::OpMemberName:
      names_[key(target, instruction[2])] = instruction.string(3);
      break;
    case spv::OpDecorate:
      decorations_[key(target, kNoMember)][instruction[2]] = instruction[3];
      break;
    case spv::OpMemberDecorate:
      decorations_[key(target, instruction[2])][instruction[3]] = instruction[4];
      break;
    case spv::OpGroupDecorate: {
      constexpr size_t kMaxInGroup = 64;
      const auto group = decorations_[key(target, kNoMember)];
      if (group.size() > kMaxInGroup)
        throw Error::bad_input("{} has a group of more than {} decorations", source_, kMaxInGroup);
      for (const uint32_t id : instruction.from(2))
        decorations_[key(id, kNoMember)].insert(group.begin(), group.end());
      break;
    }
    default:
      if (const uint32_t id = instruction.result_id()) definitions_.emplace(id, instruction);
  }
}

Instruction Module::definition(uint32_t id) const {
  const auto found = definitions_.find(id);
  return found != definitions_.end() ? found->second : Instruction();
}

const Words& Module::parameters(uint32_t function) const {
  static const Words kNoParameters;
  const auto found = parameters_.find(function);
  return found != parameters_.end() ? found->second : kNoParameters;
}

uint32_t Module::glsl_function(const Instruction& instruction) const {
  const bool is_glsl =
      instruction.op() == spv::OpExtInst && definition(instruction[3]).string(2) == "GLSL.std.450";
  return is_glsl ? instruction[4] : 0;
}

bool Module::is_non_semantic(const Instruction& instruction) const {
  constexpr uint32_t kExtInstWithForwardRefs = 4433;
  const uint32_t op = instruction.op();
  return op == spv::OpLine || op == spv::OpNoLine ||
         ((op == spv::OpExtInst || op == kExtInstWithForwardRefs) &&
          definition(instruction[3]).string(2).starts_with("NonSemantic."));
}

std::string Module::name(uint32_t id, uint32_t member) const {
  const auto found = names_.find(key(id, member));
  return found != names_.end() ? found->second : "";
}

std::optional<uint32_t> Module::decoration(uint32_t id, uint32_t kind, uint32_t member) const {
  const auto all = decorations_.find(key(id, member));
  if (all == decorations_.end()) return std::nullopt;
  const auto found = all->second.find(kind);
  return found != all->second.end() ? std::optional(found->second) : std::nullopt;
}

Instruction Module::entry_point(const std::string& name) const {
  std::vector<std::string> others;
  for (const Instruction& instruction : instructions_) {
    if (instruction.op() != spv::OpEntryPoint || instruction[1] != spv::ExecutionModelGLCompute)
      continue;
    if (instruction.string(3) == name) return instruction;
    others.push_back(instruction.string(3));
  }
  throw Error::bad_input("{} has no compute entry point \"{}\"{}", source_, name,
                         others.empty() ? "" : "; it has " + join(others, ", "));
}

bool has_compute_entry_point(std::span<const uint32_t> words) {
  for (size_t at = kHeaderWords; at + 1 < words.size();) {
    const uint32_t op = words[at] & spv::OpCodeMask;
    const uint32_t size = words[at] >> spv::WordCountShift;
    if (op == spv::OpEntryPoint && words[at + 1] == spv::ExecutionModelGLCompute) return true;
    if (op == spv::OpFunction || size == 0) break;
    at += size;
  }
  return false;
}

}  // namespace vkr::spirv
