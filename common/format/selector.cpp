#include "common/format/selector.h"

#include <algorithm>
#include <tuple>

#include "common/base/error.h"
#include "common/os/system.h"

namespace vkr {
namespace {

// Returns the fewest single-character edits after which the glob `pattern` matches a part of
// `text`.
size_t distance_within(const std::string& pattern, const std::string& text) {
  std::vector<size_t> row(text.size() + 1, 0);
  for (const char wanted : pattern) {
    if (wanted == '*') {
      for (size_t j = 1; j < row.size(); ++j) row[j] = std::min(row[j], row[j - 1]);
      continue;
    }
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (wanted == '?' || wanted == text[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return std::ranges::min(row);
}

}  // namespace

Groups parse_groups(std::string_view text) {
  const auto bad = [&] {
    return Error::bad_input("\"{}\" is not a grid; give workgroup counts such as 8,1,1", text);
  };
  const bool commas = text.find(',') != std::string_view::npos;
  // Spaces may separate the counts, but not those around a multiplication sign.
  std::string tight(text);
  while (tight.find(" *") != std::string::npos || tight.find("* ") != std::string::npos)
    tight = replace_all(replace_all(tight, " *", "*"), "* ", "*");
  const std::vector<std::string> parts = split(tight, commas ? "," : "xX ");
  Groups groups{1, 1, 1};
  if (parts.empty() || parts.size() > 3) throw bad();
  if (commas && static_cast<size_t>(std::ranges::count(text, ',')) >= parts.size()) throw bad();
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::vector<std::string> factors = split(parts[i], "*");
    if (static_cast<size_t>(std::ranges::count(parts[i], '*')) >= factors.size()) throw bad();
    for (const std::string& factor : factors) {
      const auto count = parse_unsigned(factor);
      if (!count || *count > UINT32_MAX || *count * groups[i] > UINT32_MAX) throw bad();
      groups[i] *= *count;
    }
  }
  return groups;
}

std::string parse_hash_prefix(std::string_view text) {
  std::string prefix = lower_case(trim(text));
  if (prefix.starts_with("0x")) prefix.erase(0, 2);
  if (prefix.empty() || prefix.size() > 16 ||
      prefix.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Error::bad_input("\"{}\" is not the start of a shader's hash (1 to 16 hex digits)", text);
  return prefix;
}

std::vector<Pick> parse_picks(std::string_view text) {
  std::vector<Pick> picks;
  for (const std::string& item : split(text, ";")) {
    const std::vector<std::string> parts = split(item, ":");
    if (parts.size() != 3 || parse_hash_prefix(parts[0]).size() != 16 || !parse_unsigned(parts[2]))
      throw Error::bad_input("\"{}\" is not HASH:X,Y,Z:OCCURRENCE, with all 16 digits of the hash",
                             item);
    picks.push_back(
        {{parse_hash_prefix(parts[0]), parse_groups(parts[1])}, *parse_unsigned(parts[2])});
  }
  return picks;
}

std::string picks_text(const std::vector<Pick>& picks) {
  std::vector<std::string> items;
  for (const Pick& pick : picks)
    items.push_back(
        strf("{}:{}:{}", pick.key.shader, groups_text(pick.key.groups), pick.occurrence));
  return join(items, ";");
}

bool Selector::matches(const ShapeKey& shape, std::span<const std::string> labels) const {
  return matches_shape(shape.pipeline.shader, shape.groups) &&
         (matches_name(shape.pipeline.name) ||
          std::ranges::any_of(labels,
                              [&](const std::string& label) { return matches_name(label); }));
}

bool Selector::matches_name(const std::string& text) const {
  // The test for equality lets a name such as "blur[2]" select itself. As a glob it would not.
  return name.empty() || name == text || os::matches_glob(name, text);
}

bool Selector::matches_shape(const std::string& shader_hash, const Groups& grid) const {
  return shader_hash.starts_with(shader) && (!groups || *groups == grid);
}

std::string Selector::describe() const {
  std::vector<std::string> parts;
  if (!name.empty()) parts.push_back("--name " + shell_word(name));
  if (!shader.empty()) parts.push_back("--shader " + shader);
  if (groups) parts.push_back("--groups " + groups_text(*groups));
  return parts.empty() ? "any dispatch" : join(parts, " ");
}

std::vector<SeenDispatch> closest_dispatches(const Selector& selector,
                                             std::vector<SeenDispatch> seen, size_t limit) {
  const std::string pattern = lower_case(selector.name);
  std::vector<std::tuple<size_t, bool, uint64_t, size_t>> ranks;
  for (const SeenDispatch& dispatch : seen) {
    const size_t edits =
        std::min(distance_within(pattern, lower_case(dispatch.name)),
                 distance_within(pattern, lower_case(dispatch.label))) +
        distance_within(selector.shader, dispatch.shader.substr(0, selector.shader.size()));
    ranks.emplace_back(edits, selector.groups && *selector.groups != dispatch.groups,
                       UINT64_MAX - dispatch.count, ranks.size());
  }
  std::ranges::sort(ranks);
  std::vector<SeenDispatch> closest;
  for (size_t i = 0; i < std::min(limit, ranks.size()); ++i)
    closest.push_back(std::move(seen[std::get<3>(ranks[i])]));
  return closest;
}

std::string explain_no_match(const Selector& selector, uint64_t occurrence, uint64_t matches,
                             const std::vector<SeenDispatch>& seen) {
  constexpr size_t kShown = 10;
  if (seen.empty()) return "the application submitted no compute dispatch";
  std::string text = matches == 0
                         ? strf("no dispatch matched {}", selector.describe())
                         : strf("{} matched ({}), too few for occurrence {} (counted from 0)",
                                count_text(matches, "dispatch"), selector.describe(), occurrence);
  text += strf(". The closest of the {} seen:\n  {:<16}  {:<14} {:>7}  name",
               count_text(seen.size(), "shape"), "shader", "groups", "count");
  for (const SeenDispatch& dispatch : closest_dispatches(selector, seen, kShown))
    text += strf("\n  {:<16}  {:<14} {:>7}  {}{}", dispatch.shader, groups_text(dispatch.groups),
                 dispatch.count, dispatch.name.empty() ? "(unnamed)" : dispatch.name,
                 dispatch.label.empty() ? "" : strf(" (label {})", dispatch.label));
  if (!selector.name.empty() && matches == 0 &&
      std::ranges::any_of(seen, [](const SeenDispatch& one) { return one.name.empty(); }))
    text += "\n--shader HASH selects a shader that has no name.";
  return text;
}

std::string explain_too_rare(const SeenDispatch& shape, uint64_t occurrence) {
  return strf("left out {} ({} groups): it has {}, too few for occurrence {} (counted from 0)",
              shape.name.empty() ? shape.shader : shape.name, groups_text(shape.groups),
              count_text(shape.count, "dispatch"), occurrence);
}

}  // namespace vkr
