#include "replay/worker/inputs/input_kinds.h"

#include <algorithm>
#include <numeric>

#include "common/vulkan/tables.h"

namespace vkr {
namespace {

bool has_integers(const MemberUses& member) {
  return std::ranges::any_of(member.scalars,
                             [](const ScalarUse& scalar) { return !is_float(scalar.type); });
}

WordKind kind_of_scalar(const ScalarUse& scalar, bool is_quantised) {
  if (scalar.has(kNotVaried)) return WordKind::kKept;
  if (scalar.type == Scalar::kF16) return WordKind::kF16;
  if (scalar.type == Scalar::kBF16) return WordKind::kBF16;
  if (scalar.type == Scalar::kF32) return WordKind::kF32;
  if (scalar.type == Scalar::kF64) return WordKind::kF64Low;
  if (is_quantised || scalar_bytes(scalar.type) != 4 || scalar.has(ScalarUse::kBecomesFloat))
    return WordKind::kBits;
  return is_signed_integer(scalar.type) ? WordKind::kI32 : WordKind::kU32;
}

WordKind kind_of_texels(VkFormat name, const Format& format) {
  if (format.block_extent[0] > 1) return WordKind::kKept;
  if (name == VK_FORMAT_B10G11R11_UFLOAT_PACK32) return WordKind::kUFloat11;
  if (format.component == Scalar::kF16) return WordKind::kF16;
  if (format.component == Scalar::kF32) return WordKind::kF32;
  if (scalar_bytes(format.component) == 4)
    return is_signed_integer(format.component) ? WordKind::kI32 : WordKind::kU32;
  if (scalar_bytes(format.component) == 8) return WordKind::kKept;
  // Any bits are a valid texel of the other formats, the packed ones too.
  return scalar_bytes(format.component) == 2 ? WordKind::kUnorm16 : WordKind::kUnorm8;
}

}  // namespace

std::set<Scalar> float_types_of(const MemberUses& member) {
  std::set<Scalar> types;
  for (const ScalarUse& scalar : member.scalars)
    if (is_float(scalar.type)) types.insert(scalar.type);
  return types;
}

bool merge_alias(MemberUses& member, const MemberUses& alias) {
  const bool lines_up = alias.offset == member.offset && alias.stride == member.stride;
  member.uses |= alias.uses;
  for (ScalarUse& scalar : member.scalars) {
    if (!lines_up || alias.scalars.empty()) scalar.uses |= alias.uses;
    for (const ScalarUse& other : alias.scalars)
      if (lines_up && other.offset < scalar.offset + scalar_bytes(scalar.type) &&
          scalar.offset < other.offset + scalar_bytes(other.type))
        scalar.uses |= other.uses;
  }
  const std::set<Scalar> floats = float_types_of(alias);
  return floats.empty() || (floats == float_types_of(member) &&
                            (lines_up || !(has_integers(member) || has_integers(alias))));
}

void fill_kinds(VariedArray& array, const MemberUses& member, uint64_t period_bytes) {
  const bool is_quantised = has_integers(member) && float_types_of(member).contains(Scalar::kF16);
  array.quantised_block_bytes = is_quantised ? member.stride : 0;
  std::vector<WordKind> of_byte(period_bytes + 8, WordKind::kKept);
  for (uint64_t element = 0; element < period_bytes; element += member.stride)
    for (const ScalarUse& scalar : member.scalars) {
      const uint64_t at = element + scalar.offset;
      const WordKind kind = kind_of_scalar(scalar, is_quantised);
      if (at >= period_bytes) continue;
      std::fill_n(&of_byte[at], scalar_bytes(scalar.type), kind);
      if (kind == WordKind::kF64Low) std::fill_n(&of_byte[at + 4], 4, WordKind::kF64High);
      array.has_numbers = array.has_numbers || kind > WordKind::kBits;
    }
  const auto half = [&](uint64_t at) {
    return static_cast<uint32_t>(of_byte[at] == of_byte[at + 1] ? of_byte[at] : WordKind::kKept);
  };
  for (uint64_t at = 0; at < period_bytes; at += 4)
    array.kinds.push_back(of_byte[at] >= WordKind::kF32 ? half(at) : half(at) | half(at + 2) << 8);
}

bool fill_texel_kinds(VariedArray& array, const View& view, const ImageInfo* image, uint32_t uses) {
  const Format* format = find_format(view.format);
  const Format* stored = image != nullptr ? find_format(image->format) : format;
  if (format == nullptr || stored == nullptr || format->block_bytes != stored->block_bytes)
    return false;
  WordKind kind = kind_of_texels(view.format, *format);
  if (image != nullptr && image->aspect != VK_IMAGE_ASPECT_COLOR_BIT) {
    if (image->aspect != VK_IMAGE_ASPECT_DEPTH_BIT) return false;
    // A depth must stay between 0 and 1.
    kind = stored->depth_bits == 16   ? WordKind::kUnorm16
           : stored->depth_bits == 32 ? WordKind::kDepth
                                      : WordKind::kKept;
  }
  if ((uses & kNotVaried) != 0 || stored->block_extent[0] > 1) kind = WordKind::kKept;
  const auto number = static_cast<uint32_t>(kind);
  array.kinds.assign(stored->depth_bits != 0 ? 1 : std::lcm(format->block_bytes, 4U) / 4,
                     kind >= WordKind::kF32 ? number : number | number << 8);
  array.has_numbers = kind != WordKind::kKept;
  return true;
}

}  // namespace vkr
