#include "replay/spirv/embedded.h"

#include "common/base/text.h"
#include "common/spirv/module.h"

namespace vkr {

Embedded read_embedded(const Words& words) {
  constexpr uint32_t kDebugSource = 35;
  constexpr uint32_t kDebugSourceContinued = 102;
  const spirv::Module module(words, "the shader");
  const auto string = [&](uint32_t id) { return module.definition(id).string(2); };
  Embedded out;
  for (const spirv::Instruction& instruction : module.instructions()) {
    const uint32_t op = instruction.op();
    const bool debug =
        op == spv::OpExtInst && string(instruction[3]).starts_with("NonSemantic.Shader.DebugInfo.");
    if (op == spv::OpSource && out.language == 0) {
      out.language = instruction[1];
      out.language_version = instruction[2];
    }
    if (op == spv::OpSource && instruction.size() > 4)
      out.files.emplace_back(string(instruction[3]), instruction.string(4));
    if (debug && instruction[4] == kDebugSource && instruction.size() > 6)
      out.files.emplace_back(string(instruction[5]), string(instruction[6]));
    if (op == spv::OpSourceContinued && !out.files.empty())
      out.files.back().second += instruction.string(1);
    if (debug && instruction[4] == kDebugSourceContinued && !out.files.empty())
      out.files.back().second += string(instruction[5]);
    if (op == spv::OpModuleProcessed && instruction.string(1).starts_with("define-macro "))
      out.defines.push_back("-D" + instruction.string(1).substr(13));
  }
  // Before SPIR-V 1.1 there is no OpModuleProcessed, so the compiler writes its options as comments
  // above the source text.
  for (auto& [name, text] : out.files) {
    const size_t end = text.find("#line 1\n");
    if (!text.starts_with("// OpModuleProcessed") || end == std::string::npos) continue;
    for (const std::string& line : split(text.substr(0, end), "\n"))
      if (const size_t at = line.find("define-macro "); at != std::string::npos)
        out.defines.push_back("-D" + line.substr(at + 13));
    text.erase(0, end + 8);
  }
  return out;
}

}  // namespace vkr
