#include "replay/inspect/aliased_blocks.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {
namespace {

bool is_aliased_array(const spirv::Resource& resource) {
  return resource.declarations.size() > 1 &&
         std::ranges::any_of(resource.declarations, &spirv::Declaration::is_array);
}

// Returns no bytes for a buffer that is large, or that the dispatch changes. The bytes that a
// trimmed capture has dropped are given a value that is no valid index.
Bytes constant_contents(const CaptureFolder& folder, const View& view) {
  constexpr uint64_t kMaxBytes = 1 << 20;
  if (!view.region) return view.data;
  const Region& region = folder.capture().regions[*view.region];
  if (view.range.size() > kMaxBytes || !(bytes_in(region.changes()) & RangeSet(view.range)).empty())
    return {};
  return folder.read(region.before, view.range, 0x7F);
}

}  // namespace

AliasedBlocks::AliasedBlocks(const CaptureFolder& folder, const Shader& shader) : shader_(shader) {
  if (std::ranges::none_of(shader.interface.resources, is_aliased_array)) return;
  const std::vector<View>& views = folder.capture().views;
  std::map<const View*, Bytes> read;
  const auto contents = [&](uint32_t set, uint32_t binding, uint32_t element) {
    const auto place_of = [](const View& one) {
      return std::tuple(one.set, one.binding, one.element);
    };
    const auto view =
        std::ranges::lower_bound(views, std::tuple(set, binding, element), {}, place_of);
    if (view == views.end() || place_of(*view) != std::tuple(set, binding, element))
      return ByteView();
    const auto [known, added] = read.try_emplace(&*view);
    if (added) known->second = constant_contents(folder, *view);
    return ByteView(known->second);
  };
  indices_ = spirv::find_descriptor_indices(
      spirv::Module(shader.spirv, shader.label), shader.state.specialization, shader.interface,
      {shader.push_constants, groups_end(shader.base_group, shader.groups), contents});
}

spirv::Resource AliasedBlocks::resource_of(const View& view) const {
  const spirv::Resource* found = shader_.interface.find(view.set, view.binding);
  if (found == nullptr) return {};
  spirv::Resource resource = *found;
  if (!is_aliased_array(resource)) return resource;
  resource.access = {};
  resource.element = Scalar::kUnknown;
  std::vector<std::string> names;
  for (const spirv::Declaration& declaration : found->declarations) {
    const auto indices = indices_.find(declaration.variable);
    const bool is_of_type = !found->all_types.contains(view.type) || declaration.type == view.type;
    if (!is_of_type || indices == indices_.end() ||
        !indices->second.possible.contains(view.element))
      continue;
    const bool agrees = !resource.access.used || resource.element == declaration.element;
    resource.element = agrees ? declaration.element : Scalar::kUnknown;
    resource.access |= declaration.access;
    if (!declaration.name.empty()) names.push_back(declaration.name);
  }
  resource.name = join(names, " or ");
  return resource;
}

}  // namespace vkr
