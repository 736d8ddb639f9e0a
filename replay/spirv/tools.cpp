#include "replay/spirv/tools.h"

#include <spirv-tools/libspirv.hpp>

#include "common/base/error.h"
#include "common/spirv/module.h"

namespace vkr::spirv {
namespace {

// SPIRV-Tools with a message consumer that keeps the first error.
class Tools : public spvtools::SpirvTools {
 public:
  explicit Tools(spv_target_env environment) : SpirvTools(environment) {
    SetMessageConsumer(
        [this](spv_message_level_t level, const char*, const spv_position_t& at, const char* text) {
          if (level > SPV_MSG_ERROR || !message.empty()) return;
          message = trim(text);
          line = at.line + 1;
        });
  }
  std::string message;
  size_t line = 0;
};

}  // namespace

bool is_known_to_tools(const Words& words) {
  const Module module(words, "the shader");
  Words preamble(module.header().begin(), module.header().end());
  for (const Instruction& instruction : module.instructions())
    if (instruction.op() == spv::OpCapability || instruction.op() == spv::OpExtInstImport)
      preamble.insert(preamble.end(), instruction.from(0).begin(), instruction.from(0).end());
  std::string text;
  return Tools(SPV_ENV_UNIVERSAL_1_6).Disassemble(preamble, &text);
}

std::optional<std::string> find_fault(const Words& words) {
  Tools tools(SPV_ENV_VULKAN_1_3);
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  if (tools.Validate(words.data(), words.size(), options)) return std::nullopt;
  return tools.message;
}

std::string disassemble(const Words& words, const std::string& source) {
  Tools tools(SPV_ENV_UNIVERSAL_1_6);
  std::string text;
  if (!tools.Disassemble(words, &text, SPV_BINARY_TO_TEXT_OPTION_INDENT))
    throw Error::could_not("{} cannot be disassembled: {}", source, tools.message);
  return text;
}

Words assemble(const std::string& text, uint32_t version, const std::string& source) {
  Tools tools(SPV_ENV_UNIVERSAL_1_6);
  Words words;
  if (!tools.Assemble(text, &words, SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS))
    throw Error::bad_input("{}:{}: {}", source, tools.line, tools.message);
  words[1] = version;
  return words;
}

}  // namespace vkr::spirv
