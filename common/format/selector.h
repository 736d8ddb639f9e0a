// The ways in which a user says which dispatches they mean, and the message for when none matches.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/format/keys.h"

namespace vkr {

// Accepts "8,1,1", "8, 1, 1" and "8x1x1". Counts that are left out at the end are 1. A count may be
// a product, as it may in a formula: "2*128" is 256,1,1.
Groups parse_groups(std::string_view text);
// Checks that the text is a prefix of a shader's hash, and returns it in lower case.
std::string parse_hash_prefix(std::string_view text);

// A member that is empty matches every dispatch.
struct Selector {
  // A glob for the pipeline's debug name, or for a label around the dispatch.
  std::string name;
  std::string shader;  // A prefix of the shader's hash.
  std::optional<Groups> groups;

  // Whether a dispatch of that shape, inside those debug labels, is selected.
  bool matches(const ShapeKey& shape, std::span<const std::string> labels) const;
  // The two halves of matches(). The layer tests each shape and each label once, and keeps the
  // answers.
  bool matches_name(const std::string& text) const;
  bool matches_shape(const std::string& shader_hash, const Groups& grid) const;
  // Returns the equivalent command-line options, or "any dispatch" if there are none.
  std::string describe() const;
};

// One of the dispatches that VKREPLAY_PICKS lists for a set of captures.
struct Pick {
  OccurrenceKey key;
  uint64_t occurrence = 0;  // Counted from 0, among the dispatches with that key.
};

// The text is a list of HASH:X,Y,Z:OCCURRENCE, separated by ';'.
std::vector<Pick> parse_picks(std::string_view text);
std::string picks_text(const std::vector<Pick>& picks);

// A shape that the application submitted, as the layer's status file reports it. It has the parts
// of a ShapeKey that a Selector can test, and so no PipelineState.
struct SeenDispatch {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;
  std::string label;  // The innermost label around the first such dispatch.
};

// Returns up to `limit` of `seen`, starting with the one that is closest to matching the selector.
std::vector<SeenDispatch> closest_dispatches(const Selector& selector,
                                             std::vector<SeenDispatch> seen, size_t limit);

// Explains why nothing was captured, and lists the closest dispatches, one on each line.
std::string explain_no_match(const Selector& selector, uint64_t occurrence, uint64_t matches,
                             const std::vector<SeenDispatch>& seen);
// Explains why a set has no capture of a shape that matched `shape.count` times.
std::string explain_too_rare(const SeenDispatch& shape, uint64_t occurrence);

}  // namespace vkr
