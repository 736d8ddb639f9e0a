#include "common/spirv/shader_name.h"

#include <map>

#include "common/base/text.h"
#include "common/spirv/module.h"

namespace vkr::spirv {
namespace {

// The file may have been compiled on either system.
std::string stem_of(const std::string& file) {
  const std::string name = file.substr(file.find_last_of("/\\") + 1);
  return name == "stdin" || name.starts_with('<') ? "" : name.substr(0, name.find('.'));
}

std::string main_source_file(std::span<const uint32_t> words) {
  constexpr uint32_t kDebugCompilationUnit = 1;
  constexpr uint32_t kDebugSource = 35;
  std::map<uint32_t, std::string> strings;  // Also the file of each DebugSource.
  for (size_t at = kHeaderWords, size = 0; at < words.size(); at += size) {
    size = words[at] >> spv::WordCountShift;
    if (size == 0 || size > words.size() - at) break;
    const Instruction one(words.subspan(at, size));
    if (one.op() == spv::OpFunction) break;
    if (one.op() == spv::OpString || one.op() == spv::OpExtInstImport)
      strings[one[1]] = one.string(2);
    if (one.op() == spv::OpSource && one.size() > 3) return strings[one[3]];
    if (one.op() != spv::OpExtInst || !strings[one[3]].starts_with("NonSemantic.Shader.DebugInfo."))
      continue;
    if (one[4] == kDebugSource) strings[one[2]] = strings[one[5]];
    if (one[4] == kDebugCompilationUnit) return strings[one[7]];
  }
  return "";
}

}  // namespace

std::string shader_name(std::span<const uint32_t> words, const std::string& entry_point) {
  const bool says_nothing = entry_point == "main" || entry_point == "dawn_entry_point";
  // HLSL and Slang shaders commonly have CSMain or computeMain.
  if (!says_nothing && !lower_case(entry_point).ends_with("main")) return entry_point;
  const std::string file = stem_of(main_source_file(words));
  return file.empty() && !says_nothing ? entry_point : file;
}

}  // namespace vkr::spirv
