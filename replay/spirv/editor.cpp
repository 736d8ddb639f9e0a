#include "replay/spirv/editor.h"

#include <cstring>

#include "common/base/error.h"

namespace vkr::spirv {

Words instruction(uint32_t op, const Words& operands) {
  if (operands.size() >= 0xFFFF) throw Error::could_not("a SPIR-V instruction would grow too long");
  Words words{static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift | op};
  words.insert(words.end(), operands.begin(), operands.end());
  return words;
}

Words string_words(const std::string& text) {
  Words words(text.size() / 4 + 1);
  std::memcpy(words.data(), text.c_str(), text.size() + 1);
  return words;
}

void Editor::insert_before(size_t place, const Words& words) {
  Words& there = insertions_[place];
  there.insert(there.end(), words.begin(), words.end());
}

void Editor::replace(size_t place, Words words) {
  const auto [known, is_new] = replacements_.try_emplace(place, words);
  if (!is_new && known->second != words)
    throw Error::could_not("vkreplay cannot make two changes to one {}",
                           module_.instructions()[place].name());
}

Words& Editor::amend(size_t place) {
  return replacements_.try_emplace(place, module_.instructions()[place].copy()).first->second;
}

Words Editor::finish() const {
  Words out(module_.header().begin(), module_.header().end());
  out[3] = id_bound_;
  const auto append = [&](std::span<const uint32_t> words) {
    out.insert(out.end(), words.begin(), words.end());
  };
  const std::vector<Instruction>& all = module_.instructions();
  for (size_t place = 0; place <= all.size(); ++place) {
    if (const auto found = insertions_.find(place); found != insertions_.end())
      append(found->second);
    if (const auto found = replacements_.find(place); found != replacements_.end())
      append(found->second);
    else if (place < all.size())
      append(all[place].from(0));
  }
  return out;
}

}  // namespace vkr::spirv
