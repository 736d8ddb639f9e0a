// Finds the scalars that a shader loads or asks for, and whose values a capture shows.
#pragma once

#include "common/base/range_set.h"
#include "replay/spirv/rewrite/rewriter.h"

namespace vkr {

// One 32-bit scalar in the result of an instruction.
struct KnownValue {
  size_t place = 0;
  Words indices;          // As OpCompositeExtract takes them.
  uint32_t position = 0;  // As ScalarLayout counts.
  uint32_t type = 0;
  uint32_t bits = 0;
  uint64_t offset = 0;  // In its block, if it is loaded.
  // If the load has an index that is not constant, this is its id. Each element then has a
  // KnownValue of its own, and they come in order.
  uint32_t index = 0;
  uint32_t element = 0;
};

// A value that no guard of the layer can see, so that the shader must test it.
struct TestedValue : KnownValue {
  std::string subject;  // For the user. Two that have the same subject are the same value.
  // Emits the instruction again, where only global ids are in scope, and returns its result.
  std::function<uint32_t(ShaderEditor&)> repeat;
};

// Only those in `bytes`. A device address differs from run to run, and is left out.
std::vector<KnownValue> find_pushed_values(const Analysis& analysis, const RangeSet& bytes);
// The integers in uniform buffers. A float, such as the time, is too likely to change.
std::vector<TestedValue> find_uniform_values(const Analysis& analysis, const CaptureFolder& folder);
// The lengths of runtime arrays, and the sizes of images.
std::vector<TestedValue> find_sizes(const Analysis& analysis, const Capture& capture);

}  // namespace vkr
