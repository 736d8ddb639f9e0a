#include "replay/spirv/tools.h"

#include <spirv-tools/libspirv.hpp>

#include "common/base/error.h"
#include "replay/spirv/editor.h"

namespace vkr::spirv {
namespace {

// SPIRV-Tools with a message consumer that keeps the first error.
class Tools : public spvtools::SpirvTools {
 public:
  explicit Tools(spv_target_env environment) : SpirvTools(environment) {
    SetMessageConsumer(
        [this](spv_message_level_t level, const char*, const spv_position_t& at, const char* text) {
          has_warned = has_warned || level == SPV_MSG_WARNING;
          if (level > SPV_MSG_ERROR || !message.empty()) return;
          message = trim(text);
          line = at.line + 1;
        });
  }
  std::string message;
  size_t line = 0;
  bool has_warned = false;
};

bool is_execution_mode(const Instruction& one) {
  return one.op() == spv::OpExecutionMode || one.op() == spv::OpExecutionModeId;
}

// Whether it is a capability, an execution mode or an OpSource that the library cannot parse.
bool is_unknown_declaration(const Module& module, const Instruction& one) {
  if (one.op() != spv::OpCapability && one.op() != spv::OpSource && !is_execution_mode(one))
    return false;
  Words alone(module.header().begin(), module.header().end());
  alone.insert(alone.end(), one.from(0).begin(), one.from(0).end());
  std::string text;
  return !Tools(SPV_ENV_UNIVERSAL_1_6).Disassemble(alone, &text);
}

// The assembler takes !N for any word, and then reads the rest of the instruction as plain numbers.
std::string numeric_text(const Instruction& one) {
  const bool is_mode = is_execution_mode(one);
  std::string text = one.op() == spv::OpCapability ? "OpCapability" : "OpSource";
  if (is_mode)
    text = strf("OpExecutionMode{} %{}", one.op() == spv::OpExecutionModeId ? "Id" : "", one[1]);
  for (const uint32_t word : one.from(is_mode ? 2 : 1)) text += strf(" !{}", word);
  return text;
}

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

bool has_unknown_extension(const Words& words) {
  const Module module(words, "the shader");
  // The validator has no other warning for a module that holds nothing but extensions.
  Words probe{spv::MagicNumber, 0x10600, 0, 1, 0};
  for (const Instruction& one : module.instructions())
    if (one.op() == spv::OpExtension)
      probe.insert(probe.end(), one.from(0).begin(), one.from(0).end());
  Tools tools(SPV_ENV_UNIVERSAL_1_6);
  tools.Validate(probe);
  return tools.has_warned;
}

Words without_source_language(const Words& words) {
  Words out = words;
  const Module module(words, "the shader");
  for (const Instruction& one : module.instructions())
    if (one.op() == spv::OpSource && one.size() > 1)
      out[one.from(1).data() - words.data()] = spv::SourceLanguageUnknown;
  return out;
}

std::optional<std::string> find_fault(const Words& given) {
  Words words = without_source_language(given);
  if (has_unknown_extension(words)) {
    const Module module(words, "the shader");
    Editor editor(module);
    for (size_t place = 0; place < module.instructions().size(); ++place)
      if (const Instruction& one = module.instructions()[place];
          is_execution_mode(one) && is_unknown_declaration(module, one))
        editor.replace(place, {});
    words = editor.finish();
  }
  Tools tools(SPV_ENV_VULKAN_1_3);
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  if (tools.Validate(words.data(), words.size(), options)) return std::nullopt;
  return tools.message;
}

std::optional<std::string> disassemble(const Words& words) {
  const Module module(words, "the shader");
  // Each unknown declaration is disassembled as an OpExtension whose name marks its place.
  const auto marker = [](size_t place) { return strf("vkreplay_instruction_{}", place); };
  Editor editor(module);
  std::vector<size_t> unknown;
  for (size_t place = 0; place < module.instructions().size(); ++place) {
    if (!is_unknown_declaration(module, module.instructions()[place])) continue;
    unknown.push_back(place);
    editor.replace(place, instruction(spv::OpExtension, string_words(marker(place))));
  }
  std::string text;
  if (!Tools(SPV_ENV_UNIVERSAL_1_6)
           .Disassemble(editor.finish(), &text, SPV_BINARY_TO_TEXT_OPTION_INDENT))
    return std::nullopt;
  for (const size_t place : unknown)
    text = replace_all(std::move(text), strf("OpExtension \"{}\"", marker(place)),
                       numeric_text(module.instructions()[place]));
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
