#include "replay/spirv/limits.h"

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "replay/spirv/analysis/flow.h"

namespace vkr::spirv {

std::vector<std::string> broken_limits(const Module& module) {
  // For each limit that is exceeded, this holds the largest count and the limit.
  std::map<std::string, std::pair<uint64_t, uint64_t>> exceeded;
  const auto note = [&](const char* what, uint64_t count, uint64_t limit) {
    if (count > limit) exceeded[what] = std::max(exceeded[what], {count, limit});
  };
  note("as its bound on ids", module.id_bound(), 4'194'303);
  uint64_t globals = 0;
  uint64_t locals = 0;
  for (const Instruction& instruction : module.instructions()) {
    const uint32_t op = instruction.op();
    if (op == spv::OpFunction) locals = 0;
    if (op == spv::OpVariable) ++(instruction[3] == spv::StorageClassFunction ? locals : globals);
    if (op == spv::OpFunctionEnd) note("variables in a function", locals, 524'287);
    if (op == spv::OpTypeStruct) note("members in a struct", instruction.from(2).size(), 16'383);
    if (op == spv::OpTypeFunction)
      note("parameters of a function", instruction.from(3).size(), 255);
    if (op == spv::OpSwitch)
      note("cases in a switch", cases_of(module, instruction).size(), 16'383);
    if (op == spv::OpAccessChain)
      note("indices in an access chain", instruction.from(4).size(), 255);
  }
  note("global variables", globals, 65'535);
  std::vector<std::string> broken;
  for (const auto& [what, counts] : exceeded)
    broken.push_back(
        strf("it has {} {}, and SPIR-V's limit is {}", counts.first, what, counts.second));
  return broken;
}

}  // namespace vkr::spirv
