// Decides which parts of a capture can be varied safely, and lists the inputs that are derived from
// it. docs/checks.md describes them.
#pragma once

#include "replay/model/finding.h"
#include "replay/worker/replayer.h"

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
  kJitter,     // By about one part in a thousand. With an amount of 1, only in the last bits.
  kShuffle,
  kOffset  // Adds one large value to all.
};
enum class WordKind : uint32_t {
  kKept,
  kBits,
  kF16,
  kBF16,
  kUnorm8,
  kUnorm16,
  kF32,
  kF64High,
  kF64Low,
  kI32,
  kU32,
  kUFloat11,
  kDepth
};

// An array in a storage buffer, or the texels of an image or a texel buffer, of which at least
// something can be varied.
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
  bool shuffles_if_guarded = false;  // Its values may become indices or bounds.
  bool has_numbers = false;          // Whether any kind is other than kKept and kBits.
  bool is_read = false;
  bool is_written = false;
};

// A 32-bit value in the push constants or in a buffer that is given another value.
struct ConstantChange {
  std::optional<uint32_t> region;  // None for a push constant.
  uint64_t offset = 0;
  uint32_t from = 0;
  uint32_t to = 0;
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
  std::vector<ConstantChange> constants;
  std::map<uint32_t, gpu::CroppedSize> image_sizes;  // By region.
  // What a change of one size must do to the captured shader's output, for the input to be of use.
  enum class Size {
    kNotChanged,
    kSmaller,     // It must change the output.
    kWritesLess,  // The size may have to be a multiple of a tile, unless fewer bytes are written.
    kLarger       // It must change the output, compared with `smaller_size`.
  } size = Size::kNotChanged;
  uint32_t smaller_size = 0;
  // The input with `smaller_size`, if that is not the captured one. Without it, this one is not
  // tried.
  std::string follows;
  // The size bounds an axis on which the grid has one workgroup, so the grid may follow from it.
  bool may_set_grid = false;
  // True if the values may leave the range of a 16-bit float.
  bool is_extreme = false;
  // True if the code alone does not show that the input is safe. See InputGuard.
  bool is_guarded = false;

  // Changes the push constants. Returns false, and leaves them, if they have values of their own.
  bool apply(Bytes& push_constants) const;
};

struct InputPlan {
  std::vector<VariedArray> arrays;
  std::vector<DerivedInput> inputs;  // The most useful come first.
  std::vector<std::string> notes;    // What cannot be varied, and why.
};

// Whether the change does anything to the array, as an input.
bool changes_input(Change change, const VariedArray& array);

// The bytes whose values the shader may use as indices, addresses, bounds or loop conditions.
Coverage find_steering_bytes(Replayer& replayer, const Shader& captured);

// The replayer's memory must hold the captured inputs.
InputPlan plan_inputs(Replayer& replayer, const Shader& captured);

}  // namespace vkr
