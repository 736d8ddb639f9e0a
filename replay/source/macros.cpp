#include "replay/source/macros.h"

#include <algorithm>
#include <cctype>

#include "common/base/error.h"

namespace vkr {

void define(CompileCall& call, const std::vector<Assignment>& defines) {
  if (!defines.empty() && call.tool == Tool::kAssembler)
    throw Error::bad_input("-D does not apply to SPIR-V assembly");
  for (const Assignment& given : defines) {
    const std::string flag = "-D" + given.name;
    std::erase_if(call.flags, [&](const std::string& old) {
      return old == flag || old.starts_with(flag + "=");
    });
    call.flags.push_back(flag + "=" + given.value);
  }
  expect_plain_flags(call.tool, call.flags);
}

void expect_mentioned(const std::vector<Assignment>& defines, const SourceTree& files) {
  const auto is_word = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  };
  for (const Assignment& given : defines) {
    const std::string name = given.name.substr(0, given.name.find('('));
    const auto mentions = [&](const auto& file) {
      const std::string& text = file.second;
      for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1))
        if ((at == 0 || !is_word(text[at - 1])) && !is_word(text[at + name.size()])) return true;
      return false;
    };
    if (!std::ranges::any_of(files, mentions))
      throw Error::bad_input("-D {}: the source never mentions that name", name);
  }
}

}  // namespace vkr
