#include "replay/inspect/stats/amd_assembly.h"

#include <algorithm>

#include "common/base/text.h"
#include "replay/source/line_diff.h"

namespace vkr::isa {
namespace {

// The kinds of instruction, each with the prefixes of its mnemonics. An instruction belongs to the
// first kind with a matching prefix.
constexpr std::pair<const char*, const char*> kKinds[] = {
    {"matrix", "v_wmma v_swmmac v_mfma"},
    {"memory", "buffer_ tbuffer_ global_ flat_ scratch_ image_ s_load s_buffer_load"},
    {"lds", "ds_"},
    {"waits", "s_wait"},
    {"barriers", "s_barrier"},
    {"branches", "s_branch s_cbranch"},
    {"vector", "v_"},
    {"scalar", "s_"}};

// Returns the lines of code, without the binary encodings after them and without padding
// instructions.
std::vector<std::string> code_lines(const std::string& assembly) {
  std::vector<std::string> lines;
  for (const std::string& line : split(assembly, "\n"))
    if (const std::string_view code = trim(std::string_view(line).substr(0, line.find(';')));
        !code.empty() && !code.starts_with("s_code_end") && !code.starts_with('('))
      lines.push_back(strf("{}\n", code));
  return lines;
}

// Removes the numbers of registers and basic blocks: "v12" becomes "v", and "BB3" becomes "BB". A
// register range keeps its width, so "s[4:7]" becomes "s[4]".
std::string without_numbers(const std::string& line) {
  std::string out;
  for (size_t at = 0; at < line.size();) {
    const size_t end =
        std::max(at + 1, std::min(line.find_first_of(" ,|-():[\n", at), line.size()));
    const bool is_separator =
        std::string_view(" ,|-():[\n").find(line[at]) != std::string_view::npos;
    const std::string word = line.substr(at, is_separator ? 1 : end - at);
    const std::string stem = word.substr(0, word.find_first_of("0123456789"));
    at += word.size();
    if (stem != "v" && stem != "s" && stem != "BB") {
      out += word;
    } else if (word == stem && line[at] == '[') {
      const size_t close = std::min(line.find(']', at), line.size() - 1);
      const std::vector<std::string> ends = split(line.substr(at + 1, close - at - 1), ":");
      out += strf("{}[{}]", stem,
                  ends.size() == 2 ? parse_unsigned(ends[1]).value_or(0) -
                                         parse_unsigned(ends[0]).value_or(0) + 1
                                   : 1);
      at = close + 1;
    } else {
      out += stem;
    }
  }
  return out;
}

}  // namespace

bool is_real_assembly(const std::string& text) {
  return !trim(text).empty() && !trim(text).starts_with("Shader disassembly is not supported");
}

std::vector<std::pair<std::string, size_t>> instruction_mix(const std::string& assembly) {
  std::vector<std::pair<std::string, size_t>> mix;
  std::vector<std::pair<std::string, size_t>> prefixes;
  for (const auto& [kind, starts] : kKinds) {
    for (const std::string& start : split(starts, " ")) prefixes.emplace_back(start, mix.size());
    mix.emplace_back(kind, 0);
  }
  bool any = false;
  for (const std::string& line : code_lines(assembly)) {
    const auto found = std::ranges::find_if(
        prefixes, [&](const auto& prefix) { return line.starts_with(prefix.first); });
    if (found != prefixes.end()) any = ++mix[found->second].second > 0;
  }
  return any ? mix : decltype(mix)();
}

std::string isa_diff(const std::string& before, const std::string& after) {
  std::vector<std::string> lines[] = {code_lines(before), code_lines(after)};
  std::vector<std::string> keys[2];
  for (size_t side = 0; side < 2; ++side) {
    // s_delay_alu only tells the hardware about dependencies between instructions, so it is left
    // out of the diff.
    std::erase_if(lines[side],
                  [](const std::string& line) { return line.starts_with("s_delay_alu"); });
    for (const std::string& line : lines[side]) keys[side].push_back(without_numbers(line));
  }
  return measure::unified_hunks(measure::diff_lines(keys[0], keys[1]), lines[0], lines[1]);
}

}  // namespace vkr::isa
