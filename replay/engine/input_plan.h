// Decides which parts of a capture can be varied safely, and lists the inputs that are derived from
// it. docs/other-inputs.md describes them.
#pragma once

#include "replay/engine/replayer.h"
#include "replay/results/finding.h"

namespace vkr {

// kernels/vary_values.comp has the same two lists.
enum class Change : uint32_t {
  kCopy,
  kSigns,
  kNegative,
  kPositive,
  kScale,  // By 2 to the power of the amount.
  kZeros,
  kSomeZeros,
  kNoise,
  kSomeNoise,  // In one half of the values. An amount of 0 or 1 says which half.
  kJitter,     // By about one part in a thousand.
  kShuffle
};
enum class WordKind : uint32_t { kKept, kBits, kF16, kBF16, kF32, kF64High, kF64Low, kI32, kU32 };

// An array in a storage buffer, of which at least something can be varied.
struct VariedArray {
  uint32_t region = 0;
  // Each range starts at a whole number of periods from the start of the array.
  std::vector<Range> ranges;
  // For each word of a period, which is a whole number of elements, the WordKind of its low half
  // and, 8 bits higher, of its high half. A 32-bit value has only the first.
  Words kinds;
  // The size of a block of quantised data, whose floats must change together. Otherwise 0.
  uint32_t quantised_block_bytes = 0;
  bool can_shuffle = false;
  bool has_numbers = false;  // Whether any kind is other than kKept and kBits.
  bool is_read = false;
  bool is_written = false;
};

// An integer in the push constants or in a buffer that is made smaller.
struct SizeChange {
  std::optional<uint32_t> region;  // None for a push constant.
  uint64_t offset = 0;
  uint32_t from = 0;
  uint32_t to = 0;
  // If true, the new size counts as valid only if the captured shader then writes fewer bytes.
  bool must_write_less = false;

  // Changes the push constants. Returns false, and leaves them, if they have a size of their own.
  bool apply(Bytes& push_constants) const;
};

struct DerivedInput {
  struct Step {
    Change change = Change::kCopy;
    int32_t amount = 0;
  };

  std::string id;
  std::string description;
  FindingKind kind = FindingKind::kInputDependent;
  // What is done to the arrays that the captured shader reads.
  std::optional<Step> inputs;
  // If set, the output arrays start with the captured result, changed in this way.
  std::optional<Step> outputs;
  std::optional<SizeChange> size;
  // True if the values may leave the range of a 16-bit float.
  bool is_extreme = false;
};

struct InputPlan {
  std::vector<VariedArray> arrays;
  std::vector<DerivedInput> inputs;  // The most useful come first.
  std::vector<std::string> notes;    // What cannot be varied, and why.
};

// Whether the change does anything to the array, as an input.
bool changes_input(Change change, const VariedArray& array);

// The replayer's memory must hold the captured inputs.
InputPlan plan_inputs(Replayer& replayer, const Shader& captured);

}  // namespace vkr
