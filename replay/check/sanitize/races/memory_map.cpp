#include "replay/check/sanitize/races/memory_map.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/vulkan/tables.h"

namespace vkr::races {
namespace {

constexpr uint32_t kMapAlignment = 16;
// Each buffer that is reached through device addresses adds code to each such access.
constexpr size_t kMaxAddressedBuffers = 32;

bool is_storage_image(const Analysis& analysis, uint32_t id) {
  spirv::Instruction type = analysis.module.definition(analysis.type_of(id));
  if (type.op() == spv::OpTypePointer) type = analysis.module.definition(type[3]);
  if (type.op() == spv::OpTypeArray) type = analysis.module.definition(type[2]);
  return type.op() == spv::OpTypeImage && type[7] == 2;
}

}  // namespace

spv::StorageClass storage_of(const Analysis& analysis, const AccessPath& path) {
  return static_cast<spv::StorageClass>(analysis.module.definition(analysis.type_of(path.root))[2]);
}

MemoryMap::MemoryMap(const Analysis& analysis, const Capture& capture,
                     const std::vector<uint64_t>& region_addresses)
    : analysis_(analysis),
      capture_(capture),
      region_addresses_(region_addresses),
      written_(capture.regions.size()) {
  for (const spirv::Instruction& variable : analysis.module.instructions()) {
    if (variable.op() != spv::OpVariable || variable[3] != spv::StorageClassWorkgroup) continue;
    const uint32_t type = analysis.module.pointee_of(variable[2]);
    const uint32_t address = allocate(analysis.types.size_bytes(type)).value_or(0);
    // Blocks in shared memory alias each other, and exclude all other shared variables.
    shared_addresses_[variable[2]] =
        analysis.module.decoration(type, spv::DecorationBlock) ? 0 : address;
  }
  for (const View& view : capture.views)
    if (const spirv::Resource* resource = resource_of(view);
        resource != nullptr && resource->access.written && is_writable_descriptor(view.type))
      written_[*view.region].add(view.range);
  place_buffers();
  place_images();
}

const spirv::Resource* MemoryMap::resource_of(const View& view) const {
  const spirv::Resource* resource = analysis_.shader.interface.find(view.set, view.binding);
  return view.region && resource != nullptr && resource->access.used ? resource : nullptr;
}

std::optional<uint32_t> MemoryMap::allocate(uint64_t size_bytes) {
  if (end_ + size_bytes >= UINT32_MAX) {
    not_checked_.insert("data races were not checked in memory beyond the first 4 GiB");
    return std::nullopt;
  }
  return std::exchange(end_, (end_ + size_bytes + kMapAlignment) / kMapAlignment * kMapAlignment);
}

void MemoryMap::place_buffers() {
  std::map<uint32_t, std::vector<const View*>> by_region;
  for (const View& view : capture_.views)
    if (const spirv::Resource* resource = resource_of(view);
        resource != nullptr && resource->kind != spirv::Resource::kOther &&
        !(written_[*view.region] & RangeSet(view.range)).empty())
      by_region[*view.region].push_back(&view);
  size_t addressed = 0;
  for (const auto& [region, views] : by_region) {
    Range all = views[0]->range;
    for (const View* view : views)
      all = {std::min(all.begin, view->range.begin), std::max(all.end, view->range.end)};
    all.begin -= all.begin % kMapAlignment;
    const std::optional<uint32_t> start = allocate(all.size());
    if (!start) continue;
    for (const View* view : views) {
      if (view->set == kAddressedSet && ++addressed > kMaxAddressedBuffers) {
        not_checked_.insert(
            strf("data races through device addresses were checked only in the first {} buffers",
                 kMaxAddressedBuffers));
        continue;
      }
      const uint32_t address = view_addresses_[view] = *start + (view->range.begin - all.begin);
      resources_.insert(resource_of(*view));
      if (resource_of(*view)->access.written) first_written_ = std::min(first_written_, address);
    }
  }
}

std::optional<MemoryMap::ImagePlace> MemoryMap::place_of_image(const View& view) {
  const ImageInfo* image = capture_.regions[*view.region].image.get();
  ImagePlace place;
  std::tuple<uint32_t, uint64_t, uint32_t> key{*view.region, view.range.begin, view.format};
  uint64_t skipped_texels = 0;
  uint64_t texels = 0;
  if (image != nullptr && view.image_view) {
    const ImageViewInfo& part = *view.image_view;
    key = {*view.region, part.mip, 0};
    for (size_t axis = 0; axis < 3; ++axis)
      place.extent[axis] = std::max(image->extent[axis] >> part.mip, 1U);
    const uint64_t layer_texels = uint64_t{place.extent[0]} * place.extent[1];
    texels = layer_texels * place.extent[2] * image->layers;
    skipped_texels = layer_texels * part.layer;
    if (part.type != VK_IMAGE_VIEW_TYPE_3D)
      place.extent[image->type == VK_IMAGE_TYPE_1D ? 1 : 2] = part.layers;
  } else if (const Format* format = find_format(view.format)) {
    const uint64_t texel_bytes = std::max<uint64_t>(format->block_bytes, 1);
    texels = (capture_.regions[*view.region].size_bytes - view.range.begin) / texel_bytes;
    place.extent = {static_cast<uint32_t>(view.range.size() / texel_bytes), 1, 1};
  }
  const auto [level, is_new] = level_addresses_.try_emplace(key);
  std::optional<uint32_t>& start = level->second;
  if (is_new) start = allocate(texels * kTexelBytes);
  if (!start) return std::nullopt;
  place.address = *start + skipped_texels * kTexelBytes;
  return place;
}

void MemoryMap::place_images() {
  for (const View& view : capture_.views) {
    const spirv::Resource* resource = resource_of(view);
    if (resource == nullptr || resource->kind != spirv::Resource::kOther ||
        (written_[*view.region] & RangeSet(view.range)).empty())
      continue;
    if (!is_writable_descriptor(view.type)) {
      not_checked_.insert(
          strf("sampled reads of {}, whose memory the shader also writes, were not "
               "checked for data races",
               binding_text(view.set, view.binding)));
    } else if (const std::optional<ImagePlace> place = place_of_image(view)) {
      image_places_[&view] = *place;
      resources_.insert(resource);
      first_written_ = std::min(first_written_, place->address);
    }
  }
}

bool MemoryMap::may_be_written(const AccessPath& path) const {
  if (path.buffer != nullptr) return may_be_written(*path.buffer);
  switch (storage_of(analysis_, path)) {
    case spv::StorageClassWorkgroup:
      return true;
    case spv::StorageClassStorageBuffer:
      return !view_addresses_.empty();
    case spv::StorageClassPhysicalStorageBuffer:
      return resources_.contains(analysis_.shader.interface.find(kAddressedSet, 0));
    default:
      return false;
  }
}

uint32_t MemoryMap::root_of_image(uint32_t image) const {
  const spirv::Instruction from = analysis_.module.definition(image);
  return from.op() == spv::OpLoad || spirv::derives_pointer(from.op()) ? root_of_image(from[3])
                                                                       : image;
}

bool MemoryMap::may_image_be_written(uint32_t image) const {
  const uint32_t root = root_of_image(image);
  if (!analysis_.module.decoration(root, spv::DecorationBinding)) return !image_places_.empty();
  return std::ranges::any_of(resources_, [&](const spirv::Resource* resource) {
    return std::ranges::count(resource->variables, root) > 0;
  });
}

void MemoryMap::prepare(Instrumenter& instrumenter) {
  out_ = &instrumenter;
  addresses_.emplace(instrumenter, analysis_, capture_, 0, [&](const View& view) {
    return view_addresses_.contains(&view) ? view_addresses_[&view] : 0;
  });
  sizes_.emplace(instrumenter, analysis_, capture_, 0, [&](const View& view) -> uint32_t {
    return view_addresses_.contains(&view) ? view.range.size() : 0;
  });
  if (image_places_.empty()) return;
  no_image_ = instrumenter.reserve(Words(4));
  std::map<const spirv::Resource*, Words> tables;
  for (const auto& [view, place] : image_places_) {
    Words& table = tables[resource_of(*view)];
    const size_t at = size_t{4} * view->element;
    table.resize(std::max(table.size(), at + 8));
    table[at] = place.address;
    std::ranges::copy(place.extent, &table[at + 1]);
  }
  for (const spirv::Resource& resource : analysis_.shader.interface.resources) {
    if (!tables.contains(&resource)) continue;
    const uint32_t start = instrumenter.reserve(tables[&resource]);
    for (const uint32_t variable : resource.variables)
      image_tables_[variable] = {start, tables[&resource].size() / 4 - 1};
  }
  pass_image_entries();
}

// Shaders do not recurse, so a function's caller can leave it a value in a Private variable.
void MemoryMap::pass_image_entries() {
  std::map<uint32_t, Words> parameters;
  uint32_t function = 0;
  for (const spirv::Instruction& instruction : analysis_.module.instructions()) {
    if (instruction.op() == spv::OpFunction) function = instruction[2];
    if (instruction.op() != spv::OpFunctionParameter) continue;
    parameters[function].push_back(instruction[2]);
    if (is_storage_image(analysis_, instruction[2]))
      image_parameters_[instruction[2]] = out_->private_words(1);
  }
  for (const size_t place : analysis_.places()) {
    const spirv::Instruction& call = analysis_.at(place);
    if (call.op() != spv::OpFunctionCall) continue;
    size_t word = 4;
    for (const uint32_t parameter : parameters[call[3]]) {
      if (image_parameters_.contains(parameter))
        out_->store_private(image_parameters_[parameter], out_->constant(0),
                            emit_image_entry(call[word]));
      ++word;
    }
    out_->insert_before(place, out_->take_code());
  }
}

uint32_t MemoryMap::emit_image_entry(uint32_t image) {
  Instrumenter& out = *out_;
  const spirv::Instruction from = analysis_.module.definition(image);
  if (image_tables_.contains(image)) return out.constant(image_tables_[image].first);
  if (image_parameters_.contains(image))
    return out.load_private(image_parameters_[image], out.constant(0));
  if (from.op() == spv::OpLoad || from.op() == spv::OpCopyObject) return emit_image_entry(from[3]);
  if (spirv::derives_pointer(from.op()) && image_tables_.contains(from[3])) {
    const auto [start, count] = image_tables_[from[3]];
    const uint32_t element = out.minimum(emit_index(out, analysis_, from[4]), out.constant(count));
    return out.plus(out.times(element, 4), start);
  }
  if (!analysis_.module.decoration(root_of_image(image), spv::DecorationBinding))
    not_checked_.insert("data races were not checked in an image whose binding is not known");
  return out.constant(no_image_);
}

Location MemoryMap::emit_texel(uint32_t image, uint32_t coordinate) {
  Instrumenter& out = *out_;
  const uint32_t entry = emit_image_entry(image);
  const spirv::Instruction type = analysis_.module.definition(analysis_.type_of(coordinate));
  const bool is_vector = type.op() == spv::OpTypeVector;
  const uint32_t scalar = is_vector ? type[2] : type[1];
  Location texel{out.constant(0), out.bool_op(spv::OpIEqual, {entry, entry})};
  for (uint32_t axis = is_vector ? std::min(type[3], 3U) : 1; axis-- > 0;) {
    const uint32_t given =
        is_vector ? out.value(spv::OpCompositeExtract, scalar, {coordinate, axis}) : coordinate;
    const uint32_t index = out.uint_op(
        analysis_.types.size_bytes(scalar) == 4 ? spv::OpBitcast : spv::OpUConvert, {given});
    const uint32_t length = out.load(out.plus(entry, 1 + axis));
    texel = {out.uint_op(spv::OpIAdd, {out.uint_op(spv::OpIMul, {texel.address, length}), index}),
             out.bool_op(spv::OpLogicalAnd,
                         {texel.is_valid, out.bool_op(spv::OpULessThan, {index, length})})};
  }
  const uint32_t offset = out.times(texel.address, kTexelBytes);
  return {out.uint_op(spv::OpIAdd, {out.load(entry), offset}), texel.is_valid};
}

Location MemoryMap::emit_device_address(uint32_t pointer, uint32_t size) {
  Instrumenter& out = *out_;
  const uint32_t halves = out.value(spv::OpBitcast, out.uvec_type(2), {pointer});
  const uint32_t low = out.uint_op(spv::OpCompositeExtract, {halves, 0});
  const uint32_t high = out.uint_op(spv::OpCompositeExtract, {halves, 1});
  const uint32_t nowhere = out.constant(UINT32_MAX);
  uint32_t address = nowhere;
  for (const auto& [view, start] : view_addresses_) {
    if (view->set != kAddressedSet) continue;
    const uint64_t first = region_addresses_.at(*view->region) + view->range.begin;
    const uint32_t first_low = out.constant(first & UINT32_MAX);
    const uint32_t offset = out.uint_op(spv::OpISub, {low, first_low});
    const uint32_t right_high =
        out.select(out.bool_op(spv::OpULessThan, {low, first_low}), out.constant((first >> 32) + 1),
                   out.constant(first >> 32));
    const uint32_t bytes = out.constant(view->range.size());
    const uint32_t left = out.uint_op(spv::OpISub, {bytes, out.minimum(offset, bytes)});
    const uint32_t inside =
        out.bool_op(spv::OpLogicalAnd, {out.bool_op(spv::OpIEqual, {high, right_high}),
                                        out.bool_op(spv::OpULessThanEqual, {size, left})});
    address = out.select(inside, out.plus(offset, start), address);
  }
  return {address, out.bool_op(spv::OpINotEqual, {address, nowhere})};
}

Location MemoryMap::emit_location(const AccessPath& path) {
  Instrumenter& out = *out_;
  const Span span = emit_span(out, analysis_, path);
  if (storage_of(analysis_, path) == spv::StorageClassPhysicalStorageBuffer)
    return emit_device_address(analysis_.at(path.place)[path.word],
                               path.matrix ? out.uint_op(spv::OpISub, {span.end, span.begin})
                                           : out.constant(path.size_bytes));
  if (path.buffer != nullptr)
    return {out.uint_op(spv::OpIAdd, {addresses_->emit_lookup(path), span.begin}),
            out.bool_op(spv::OpULessThanEqual, {span.end, sizes_->emit_lookup(path)})};
  // A struct in shared memory has no offsets, so its members are taken to follow each other.
  uint64_t members_bytes = 0;
  for (const AccessPath::Step& step : path.steps)
    if (step.composite.op() == spv::OpTypeStruct &&
        !analysis_.module.decoration(step.composite[1], spv::DecorationOffset, 0))
      for (uint64_t i = 0; i < analysis_.types.value(step.index).value_or(0); ++i)
        members_bytes += analysis_.types.size_bytes(step.composite[2 + i]);
  const uint64_t size_bytes = analysis_.types.size_bytes(analysis_.module.pointee_of(path.root));
  return {out.plus(span.begin, shared_addresses_.at(path.root) + members_bytes),
          out.bool_op(spv::OpULessThanEqual, {span.end, out.constant(size_bytes - members_bytes)})};
}

}  // namespace vkr::races
