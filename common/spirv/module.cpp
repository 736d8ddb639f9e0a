#define SPV_ENABLE_UTILITY_CODE
#include "common/spirv/module.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr::spirv {
namespace {

struct Results {
  bool id = false;
  bool type = false;
};

Results results_of(uint32_t op) {
  Results results;
  if (op == kTypeUntypedPointer || op == kTypeCooperativeMatrix) return {true, false};
  if (op == kUntypedVariable || op == kCooperativeMatrixLoad || op == kCooperativeMatrixMulAdd)
    return {true, true};
  spv::HasResultAndType(static_cast<spv::Op>(op), &results.id, &results.type);
  return results;
}

}  // namespace

Words words_from(ByteView bytes, const std::string& source) {
  if (bytes.size() < 4 || bits_of(bytes.first(4)) != spv::MagicNumber)
    throw Error::bad_input("{} is not SPIR-V: it does not start with the magic number", source);
  if (bytes.size() % 4 != 0 || bytes.size() < 4 * kHeaderWords)
    throw Error::bad_input("{} is cut short: {} bytes cannot be SPIR-V", source, bytes.size());
  Words words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

std::string Instruction::string(size_t index) const {
  const std::span<const uint32_t> rest = from(index);
  const ByteView bytes = bytes_at(rest.data(), rest.size_bytes());
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

uint32_t Instruction::result_id() const {
  const Results results = results_of(op());
  return results.id ? (*this)[results.type ? 2 : 1] : 0;
}

uint32_t Instruction::result_type() const { return results_of(op()).type ? (*this)[1] : 0; }

Module::Module(std::span<const uint32_t> words, std::string source)
    : words_(words), source_(std::move(source)) {
  if (words.size() < kHeaderWords || words[0] != spv::MagicNumber)
    throw Error::bad_input("{} is not SPIR-V: it has no header", source_);
  for (size_t at = kHeaderWords; at < words.size();) {
    const size_t size = words[at] >> spv::WordCountShift;
    if (size == 0 || size > words.size() - at)
      throw Error::bad_input(
          "{} is damaged: the instruction at word {} claims to have {} words, but only {} are left",
          source_, at, size, words.size() - at);
    index(instructions_.emplace_back(words.subspan(at, size)));
    at += size;
  }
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
