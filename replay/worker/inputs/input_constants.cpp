#include "replay/worker/inputs/input_constants.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/vulkan/tables.h"

namespace vkr {
namespace {

// A larger integer that is tested for equality is a size, and not a choice among modes.
constexpr uint32_t kLargestMode = 31;
// In place of an offset of 0. It keeps vectors aligned, and is valid as a shift count too.
constexpr uint32_t kOtherOffset = 16;
constexpr size_t kMaxValuesOfFlag = 8;
constexpr size_t kMaxFloatsOfMember = 256;
constexpr uint32_t kMostDoublings = 12;
constexpr DerivedInput::Step kNoisyOutputs{Change::kNoise};

// One 32-bit scalar of a member that is not an array.
struct Constant {
  const ConstantBlock* block = nullptr;
  const MemberUses* member = nullptr;
  const ScalarUse* scalar = nullptr;
  uint64_t offset = 0;
  uint32_t bits = 0;

  bool is_integer() const { return scalar->type != Scalar::kF32; }
  ConstantChange change_to(uint32_t to) const {
    const View* view = block->view;
    return {view != nullptr ? view->region : std::nullopt,
            (view != nullptr ? view->range.begin : 0) + offset, bits, to};
  }
};

// The factors are powers of two, so that products round as they did. A float that is huge stands
// for "no limit", so it gets an ordinary value. `index` tells the floats of a vector or a matrix
// apart.
float other_float(float value, size_t step, size_t index) {
  const float factor = std::array{0.5F, static_cast<float>(2 << (index + 1) % 4), -2.0F}.at(step);
  if (std::isnan(value) || std::abs(value) < 1e-30F)
    return factor * (1 + static_cast<float>(index % 16) / 16);
  return std::abs(value) > 1e4F ? std::copysign(1.0F, value) * factor : value * factor;
}

class ConstantLister {
 public:
  ConstantLister(const Capture& capture, const Shader& captured,
                 const std::vector<ConstantBlock>& blocks)
      : capture_(capture), captured_(captured) {
    for (const ConstantBlock& block : blocks)
      for (const MemberUses& member : block.uses->members)
        for (const ScalarUse& scalar : member.scalars)
          if (const uint64_t at = member.offset + scalar.offset;
              member.count == 1 && scalar.is_read && scalar_bytes(scalar.type) == 4 &&
              at + 4 <= block.bytes.size())
            constants_.push_back(
                {&block, &member, &scalar, at,
                 static_cast<uint32_t>(bits_of(ByteView(block.bytes).subspan(at, 4)))});
  }

  ConstantInputs list(const std::vector<const View*>& images) {
    add_smaller_images(images, true);
    add_smaller_images(images, false);
    std::vector<const Constant*> floats;
    for (const Constant& constant : constants_) {
      if (!floats.empty() && floats[0]->member != constant.member)
        add_floats(std::exchange(floats, {}));
      if (constant.is_integer())
        add_flag(constant);
      else if (constant.scalar->has(ScalarUse::kCritical | ScalarUse::kTableIndex))
        found_.has_fixed_values = true;
      // The floats of a storage buffer are varied with its other values.
      else if (constant.block->view == nullptr ||
               !is_storage_descriptor(constant.block->view->type))
        floats.push_back(&constant);
    }
    add_floats(floats);
    for (const Constant& constant : constants_)
      if (constant.is_integer() && constant.scalar->has(ScalarUse::kBound) &&
          constant.bits <= INT32_MAX) {
        add_smaller_sizes(constant);
        add_larger_sizes(constant);
      }
    return std::move(found_);
  }

 private:
  static std::string id_of(const Constant& constant) {
    const View* view = constant.block->view;
    if (view == nullptr) return strf("push{}", constant.offset);
    if (view->set == kAddressedSet)
      return strf("addressed.{}.{}", view->element, view->range.begin + constant.offset);
    return strf("{}.{}.{}.{}", view->set, view->binding, view->element, constant.offset);
  }

  std::string place_of(const Constant& constant) const {
    const View* view = constant.block->view;
    std::string name = constant.member->name;
    for (const spirv::PushConstant& pushed : captured_.interface.push_constants)
      if (view == nullptr && name.empty() && pushed.offset == constant.offset) name = pushed.name;
    if (view != nullptr && name.empty())
      if (const spirv::Resource* resource = captured_.interface.find(view->set, view->binding))
        name = resource->name;
    return strf("byte {} of {}{}", constant.offset,
                view == nullptr ? "the push constants"
                                : binding_text(view->set, view->binding, view->element),
                name.empty() ? "" : strf(" ({})", name));
  }

  DerivedInput size_input(const Constant& constant, uint32_t to, DerivedInput::Size size) const {
    return {.id = strf("size-{}{:+}", id_of(constant), int64_t{to} - constant.bits),
            .description =
                strf("the size at {} is {} in place of {}", place_of(constant), to, constant.bits),
            .kind = FindingKind::kSizeDependent,
            .outputs = kNoisyOutputs,
            .constants = {constant.change_to(to)},
            .size = size};
  }

  void add_smaller_sizes(const Constant& constant) {
    const ScalarUse& scalar = *constant.scalar;
    if (scalar.has(ScalarUse::kCritical | ScalarUse::kTableIndex)) {
      found_.has_fixed_sizes = true;
      return;
    }
    const auto add = [&](std::vector<DerivedInput>& list, uint32_t less, DerivedInput::Size size) {
      if (less < constant.bits) list.push_back(size_input(constant, constant.bits - less, size));
    };
    // A shader that divides a size may rely on its being a multiple of a vector or a block.
    const bool is_rounded = scalar.has(ScalarUse::kRounded);
    if (!is_rounded) add(found_.first_sizes, 1, DerivedInput::Size::kSmaller);
    // A larger step could make a remainder negative, and its loop nearly endless.
    if (!scalar.has(ScalarUse::kRemainder))
      add(is_rounded ? found_.first_sizes : found_.later_sizes, is_rounded ? 32 : 24,
          DerivedInput::Size::kWritesLess);
  }

  // A stride may have to grow with a size that is part of an index, and it is not known which.
  bool has_strides() const {
    return std::ranges::any_of(constants_, [](const Constant& one) {
      return one.scalar->has(ScalarUse::kCriticalValue) && !one.scalar->has(ScalarUse::kBound);
    });
  }

  void add_larger_sizes(const Constant& constant) {
    const ScalarUse& scalar = *constant.scalar;
    const bool is_in_index = scalar.has(ScalarUse::kCritical | ScalarUse::kTableIndex);
    if (is_in_index && has_strides()) return;
    const auto add = [&](std::vector<DerivedInput>& list, uint32_t to, uint32_t smaller) {
      DerivedInput input = size_input(constant, to, DerivedInput::Size::kLarger);
      input.smaller_size = smaller;
      if (smaller != constant.bits) input.follows = list.back().id;
      for (size_t axis = 0; axis < 3; ++axis)
        input.may_set_grid |= (scalar.bounded_axes >> axis & 1) != 0 && captured_.groups[axis] == 1;
      input.is_guarded = true;
      list.push_back(std::move(input));
    };
    // Doubling keeps a size a multiple of whatever it was a multiple of.
    if (!is_in_index && !scalar.has(ScalarUse::kRounded) && constant.bits != 1)
      add(found_.first_guarded, constant.bits + 1, constant.bits);
    if (constant.bits == 0) return add(found_.later_guarded, 24, 0);
    for (uint32_t i = 1; i <= kMostDoublings && (uint64_t{constant.bits} << i) <= INT32_MAX / 2;
         ++i)
      add(found_.first_guarded, constant.bits << i, constant.bits << (i - 1));
  }

  // A constant may matter only for some values of the data, so it is also tried with other signs.
  void add_value(DerivedInput input, bool is_first) {
    input.outputs = kNoisyOutputs;
    input.is_guarded = true;
    (is_first ? found_.first_guarded : found_.later_guarded).push_back(input);
    if (!is_first) return;
    input.id += "-signs";
    input.description += ", and half of the input values have the other sign";
    input.inputs = DerivedInput::Step{Change::kSigns};
    input.outputs.reset();
    found_.later_guarded.push_back(std::move(input));
  }

  void add_flag(const Constant& constant) {
    const ScalarUse& scalar = *constant.scalar;
    const bool is_size = scalar.has(ScalarUse::kBound);
    const bool is_index = scalar.has(ScalarUse::kCriticalValue | ScalarUse::kTableIndex);
    found_.has_fixed_values |= is_index && !is_size && constant.bits != 0;
    if (is_index && (is_size || constant.bits != 0)) return;
    std::set<uint32_t> values;
    if (!scalar.compared_with.empty() &&
        (constant.bits <= kLargestMode || constant.bits == UINT32_MAX)) {
      values = scalar.compared_with;
      if (values.erase(constant.bits) > 0) values.insert(constant.bits == 0 ? 1 : 0);
    }
    for (uint32_t bit = 1; bit != 0 && !is_size; bit <<= 1)
      if ((scalar.tested_bits & bit) != 0) values.insert(constant.bits ^ bit);
    if (values.empty() && scalar.compared_with.empty() && !is_size) values = {constant.bits + 1};
    if (is_index) values = {kOtherOffset};
    size_t count = 0;
    for (const uint32_t value : values)
      if (count++ < kMaxValuesOfFlag)
        add_value({.id = strf("flag-{}-{}", id_of(constant), value),
                   .description = strf("the integer at {} is {} in place of {}", place_of(constant),
                                       scalar_text(scalar.type, value),
                                       scalar_text(scalar.type, constant.bits)),
                   .constants = {constant.change_to(value)}},
                  true);
  }

  // The floats of one member change together.
  void add_floats(const std::vector<const Constant*>& floats) {
    for (size_t step = 0; step < 3 && !floats.empty(); ++step) {
      DerivedInput input{strf("float-{}-{}", id_of(*floats[0]), step + 1)};
      for (size_t i = 0; i < std::min(floats.size(), kMaxFloatsOfMember); ++i)
        input.constants.push_back(floats[i]->change_to(
            std::bit_cast<uint32_t>(other_float(std::bit_cast<float>(floats[i]->bits), step, i))));
      input.description =
          strf("the float at {} is {} in place of {}{}", place_of(*floats[0]),
               scalar_text(Scalar::kF32, input.constants[0].to),
               scalar_text(Scalar::kF32, floats[0]->bits),
               floats.size() > 1 ? ", and the others of that member differ too" : "");
      add_value(std::move(input), step == 0);
    }
  }

  bool can_crop(const View& view) const {
    const ImageInfo& image = *capture_.regions[*view.region].image;
    const Format* format = find_format(image.format);
    return image.mips == 1 && (image.flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) == 0 &&
           format != nullptr && format->block_extent[0] == 1;
  }

  // The images that have the size of the output, or a half or a quarter of it as the planes of a
  // video have, or a multiple, shrink in proportion. Others, such as lookup tables, stay.
  void add_smaller_images(const std::vector<const View*>& images, bool also_narrower) {
    if (images.empty()) return;
    const auto extent_of = [&](const View* view) {
      return capture_.regions[*view->region].image->extent;
    };
    const auto main = extent_of(std::ranges::max(images, {}, [&](const View* view) {
      return std::pair(captured_.interface.find(view->set, view->binding)->access.written,
                       uint64_t{extent_of(view)[0]} * extent_of(view)[1]);
    }));
    const auto is_related = [](uint64_t a, uint64_t b) {
      return a == b || a == 2 * b || a == 4 * b || b == 2 * a || b == 4 * a;
    };
    gpu::CroppedSize least{main[0], main[1]};
    DerivedInput input{.id = also_narrower ? "images-smaller" : "images-lower",
                       .kind = FindingKind::kSizeDependent,
                       .outputs = kNoisyOutputs,
                       .is_guarded = true};
    for (const View* view : images) {
      const auto extent = extent_of(view);
      if (!is_related(extent[0], main[0]) || !is_related(extent[1], main[1])) continue;
      if (!can_crop(*view)) return;
      input.image_sizes[*view->region] = {extent[0], extent[1]};
      least = {std::min(least[0], extent[0]), std::min(least[1], extent[1])};
    }
    if (!also_narrower) least[0] = 1;
    std::map<uint32_t, uint32_t> sides;
    for (auto& [region, size] : input.image_sizes)
      for (size_t axis = 0; axis < 2; ++axis)
        if (const uint32_t from = size[axis]; least[axis] > 1)
          size[axis] = sides[from] = from - from / least[axis];
    if (sides.empty()) return;
    // A constant that repeats the size of an image, or its inverse, goes along.
    for (const Constant& constant : constants_)
      for (const auto& [from, to] : sides) {
        const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
        const std::array<float, 2> real{static_cast<float>(from), static_cast<float>(to)};
        if (constant.is_integer() && (constant.bits == from || constant.bits == from - 1) &&
            from > 4)
          input.constants.push_back(constant.change_to(constant.bits - from + to));
        else if (!constant.is_integer() && constant.bits == bits(real[0]))
          input.constants.push_back(constant.change_to(bits(real[1])));
        else if (!constant.is_integer() && constant.bits == bits(1 / real[0]))
          input.constants.push_back(constant.change_to(bits(1 / real[1])));
      }
    // It is not known whether such a constant is the width or the height.
    if (!also_narrower && !input.constants.empty()) return;
    const auto smaller = [&](size_t axis) {
      return least[axis] > 1 ? main[axis] - main[axis] / least[axis] : main[axis];
    };
    input.description = strf("the images have {} by {} texels in place of {} by {}", smaller(0),
                             smaller(1), main[0], main[1]);
    found_.first_guarded.push_back(std::move(input));
  }

  const Capture& capture_;
  const Shader& captured_;
  std::vector<Constant> constants_;
  ConstantInputs found_;
};

}  // namespace

ConstantInputs list_constant_inputs(const Capture& capture, const Shader& captured,
                                    const std::vector<ConstantBlock>& blocks,
                                    const std::vector<const View*>& images) {
  return ConstantLister(capture, captured, blocks).list(images);
}

}  // namespace vkr
