// Which dispatches the user asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/format/capture.h"

namespace vkr {

// "8,1,1", "8, 1, 1" or "8x1x1"; counts left out at the end are 1.
Groups parse_groups(std::string_view text);
// A prefix of a shader's hash, in lower case.
std::string parse_hash_prefix(std::string_view text);

struct Selector {
  std::string name;    // A glob.
  std::string shader;  // A prefix of the hash.
  std::optional<Groups> groups;

  bool matches_name(const std::string& text) const;
  bool matches_shape(const std::string& shader_hash, const Groups& grid) const;
  // As command-line options; "any dispatch" if there are none.
  std::string describe() const;
};

// One dispatch of several that go into a set.
struct Pick {
  std::string shader;  // The whole hash.
  Groups groups{};
  uint64_t occurrence = 0;  // Among those of that shader and grid.
};

// "HASH:X,Y,Z:OCCURRENCE", with ';' between them.
std::vector<Pick> parse_picks(std::string_view text);
std::string picks_text(const std::vector<Pick>& picks);

// A pipeline and grid that the application submitted.
struct SeenDispatch {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;
  std::string label;  // The innermost label around the first of them.
};

// Up to `limit` of `seen`, those most like what `selector` asks for first.
std::vector<SeenDispatch> closest_dispatches(const Selector& selector,
                                             std::vector<SeenDispatch> seen, size_t limit);

// Why nothing was captured, with the closest dispatches, a line each.
std::string explain_no_match(const Selector& selector, uint64_t occurrence, uint64_t matches,
                             const std::vector<SeenDispatch>& seen);

}  // namespace vkr
