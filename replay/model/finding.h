// A rule of Vulkan or SPIR-V that a shader breaks, and the place in its source.
#pragma once

#include "replay/model/result.h"

namespace vkr {

enum class FindingKind {
  kIndex,
  kRange,
  kAlignment,
  kLayout,
  kLimit,
  kInputDependent,
  kSizeDependent,
  kHistoryDependent,
  kUntested,
  kRace,
  kUninitialized,
  kBarrier,
  kSubgroupSize,
  kOverflow,
  kNan,
  kShift,
  kDivision,
  kWrap,
  kPrecision,
  kNonuniform,
  kProgress
};

inline EnumNames names_of(FindingKind) {
  return {"index",
          "range",
          "alignment",
          "layout",
          "limit",
          "input-dependent",
          "size-dependent",
          "history-dependent",
          "untested",
          "race",
          "uninitialized",
          "barrier",
          "subgroup-size",
          "overflow",
          "nan",
          "shift",
          "division",
          "wrap",
          "precision",
          "nonuniform",
          "progress"};
}

struct SourcePlace {
  std::string file;
  std::optional<uint32_t> line;  // None if the shader has no line information.

  void fields(Fields& f) {
    f.key_or_null("file", file);
    f.key("line", line);
  }
};

// The other access of a data race.
struct OtherAccess {
  SourcePlace place;
  std::optional<Groups> invocation;

  void fields(Fields& f) {
    place.fields(f);
    f.key("invocation", invocation);
  }
};

struct ReportedFinding {
  FindingKind kind = FindingKind::kIndex;
  std::string message;
  SourcePlace place;
  // The next four come from a run, so a finding that needs none lacks them.
  std::optional<uint32_t> index;
  std::optional<uint32_t> limit;
  std::optional<Groups> invocation;
  std::optional<uint64_t> count;
  bool permitted = false;  // Vulkan defines the result, as under robust buffer access.
  std::string input;       // The id of the derived input on which a variant differs, for --input.
  // What is at fault, in words that another compilation of the shader would get too. A variant's
  // finding is not new if the captured shader has one of the same kind and subject.
  std::string subject;
  std::optional<OtherAccess> other;
  bool may_be_rounding = false;  // A tolerance might allow the difference. It is not stored.

  void fields(Fields& f) {
    f.key("kind", kind);
    f.key("message", message);
    place.fields(f);
    f.key("index", index);
    f.key("limit", limit);
    f.key("invocation", invocation);
    f.key("count", count);
    f.key("permitted", permitted);
    // Earlier releases did not write these keys.
    if (!f.reads() || f.has("input")) f.key_or_null("input", input);
    if (!f.reads() || f.has("subject")) f.key_or_null("subject", subject);
    f.key_if_set("other", other);
  }
};

// A finding's wording without its numbers, which differ between copies of the same fault.
inline std::string without_digits(std::string message) {
  std::erase_if(message, [](char c) { return c >= '0' && c <= '9'; });
  return message;
}

}  // namespace vkr
