#include "common/spirv/loaded_words.h"

namespace vkr::spirv {
namespace {

// Whether the word that follows `low` in memory may have this use.
bool next_word_has(const std::vector<LoadedWord>& words, const LoadedWord& low, uint32_t use) {
  for (const LoadedWord& high : words) {
    if ((high.uses & use) == 0 || high.block != low.block) continue;
    for (const auto& [low_base, low_offsets] : low.place)
      for (const auto& [high_base, high_offsets] : high.place)
        if ((low_offsets + Offsets{4}).may_overlap(high_offsets)) return true;
  }
  return false;
}

// The end of a range is never accessed, but must be relocated like the pointer that runs up to it.
void share_halves(std::vector<LoadedWord>& words,
                  const std::set<std::pair<size_t, size_t>>& compared) {
  for (bool changed = true; changed;) {
    changed = false;
    for (const auto& [a, b] : compared) {
      const uint32_t unshared =
          (words[a].uses ^ words[b].uses) & (LoadedWord::kLowHalf | LoadedWord::kHighHalf);
      words[a].uses |= unshared;
      words[b].uses |= unshared;
      changed = changed || unshared != 0;
    }
  }
}

}  // namespace

bool add_origins(Origins& origins, const Origins& more, const Offsets& shift) {
  bool changed = false;
  for (const auto& [word, offsets] : more) {
    const Offsets moved = offsets + shift;
    const auto [known, is_new] = origins.emplace(word, moved);
    changed = is_new || known->second.include(moved) || changed;
  }
  return changed;
}

AddressLayout layout_of(std::vector<LoadedWord> words,
                        const std::set<std::pair<size_t, size_t>>& compared) {
  share_halves(words, compared);
  AddressLayout layout{std::vector<AddressLayout::Node>(words.size())};
  for (size_t i = 0; i < words.size(); ++i) {
    const LoadedWord& word = words[i];
    const auto has = [&](uint32_t uses) { return (word.uses & uses) != 0; };
    AddressLayout::Node& node = layout.nodes[i];
    node.root = word.root;
    node.added_to.assign(word.added_to.begin(), word.added_to.end());
    node.variable = word.root ? word.block : 0;
    // A low half without a high one is an offset that is added to an address.
    node.is_address =
        has(LoadedWord::kLowHalf) && next_word_has(words, word, LoadedWord::kHighHalf);
    node.is_data = has(LoadedWord::kComputedWith) ||
                   (!node.is_address && !has(LoadedWord::kHighHalf) &&
                    has(LoadedWord::kLowHalf | LoadedWord::kCompared | LoadedWord::kStoredChanged));
    node.is_passed_on = has(LoadedWord::kStored) && !has(LoadedWord::kComputedWith) &&
                        next_word_has(words, word, LoadedWord::kStored);
    if (node.is_address || node.is_data || node.is_passed_on)
      for (const auto& [base, offsets] : word.place)
        layout.nodes[base].loads.push_back({i, offsets});
  }
  return layout;
}

}  // namespace vkr::spirv
