#include "replay/commands/info.h"

#include "common/vulkan/tables.h"
#include "replay/variant/fit.h"

namespace vkr {
namespace {

Json bindings_json(const Capture& capture, const Shader& shader) {
  std::vector<std::vector<size_t>> views_by_region(capture.regions.size());
  for (size_t i = 0; i < capture.views.size(); ++i)
    if (capture.views[i].region) views_by_region[*capture.views[i].region].push_back(i);
  Json bindings = Json::array();
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> counts;
  for (const View& view : capture.views) ++counts[{view.set, view.binding}];
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> shown;
  for (const View& view : capture.views) {
    // A bindless array may have a million.
    constexpr uint64_t kMaxShown = 32;
    if (shown[{view.set, view.binding}]++ >= kMaxShown) continue;
    const Region* region = view.region ? &capture.regions[*view.region] : nullptr;
    const Format* format = find_format(view.format);
    const spirv::Resource* found = shader.interface.find(view.set, view.binding);
    const spirv::Resource resource = found != nullptr ? *found : spirv::Resource();
    bindings.push_back(
        {{"set", view.set == kAddressedSet ? Json() : Json(view.set)},
         {"elements", counts[{view.set, view.binding}]},
         {"binding", view.binding},
         {"element", view.element},
         {"name", resource.name.empty() ? view.buffer_name : resource.name},
         {"type", enum_name("VkDescriptorType", view.type)},
         {"element_type", scalar_name(format != nullptr ? format->component : resource.element)},
         {"read", resource.access.read},
         {"written", resource.access.written},
         {"size_bytes", view.range.size() + view.data.size()},
         {"null", view.is_null()},
         {"format", format != nullptr ? Json(enum_name("VkFormat", view.format)) : Json()},
         {"image", region != nullptr && region->image ? image_to_json(*region->image) : Json()},
         {"image_view", view.image_view ? image_view_to_json(*view.image_view) : Json()},
         {"sampler", view.sampler ? sampler_to_json(*view.sampler) : Json()},
         {"imported", region != nullptr && region->imported},
         {"region", or_null(view.region)},
         {"offset", view.range.begin},

         {"overlaps", view.region && views_by_region[*view.region].size() > 1},
         {"memory", flag_names("VkMemoryPropertyFlagBits",
                               region != nullptr ? region->memory_properties : 0)}});
  }
  return bindings;
}

Json spec_constants_json(const Shader& shader) {
  Json constants = Json::array();
  for (const spirv::SpecConstant& constant : shader.interface.spec_constants)
    constants.push_back({{"id", constant.id},
                         {"name", constant.name},
                         {"type", scalar_name(constant.type)},
                         {"value", scalar_text(constant.type, constant.bits)},
                         {"default", !shader.state.specialization.contains(constant.id)}});
  return constants;
}

Json push_constants_json(const Shader& shader) {
  Json constants = Json::array();
  const ByteView bytes = shader.push_constants;
  for (const spirv::PushConstant& constant : shader.interface.push_constants)
    if (constant.offset + scalar_bytes(constant.type) <= bytes.size())
      constants.push_back(
          {{"offset", constant.offset},
           {"name", constant.name},
           {"type", scalar_name(constant.type)},
           {"value",
            scalar_text(constant.type,
                        bits_of(bytes.subspan(constant.offset, scalar_bytes(constant.type))))}});
  return constants;
}

Result describe(const CaptureFolder& folder) {
  folder.verify();
  const Capture& capture = folder.capture();
  const Shader shader = captured_shader(folder);
  const Json stored = capture_to_json(capture);
  Json json = identity_json(folder);
  for (const char* key :
       {"base_group", "labels", "occurrence", "application", "device", "queue", "pipeline",
        "in_application", "indirect", "lost_device", "trimmed", "outputs_hashed", "notes"})
    json[key] = stored[key];
  json["workgroup_size"] = or_null(shader.interface.workgroup_size);
  json["shared_bytes"] = shader.interface.shared_bytes;
  json["spirv_bytes"] = shader.spirv.size() * 4;
  json["bindings"] = bindings_json(capture, shader);
  json["spec_constants"] = spec_constants_json(shader);
  json["push_constants"] = push_constants_json(shader);
  uint64_t memory_bytes = 0;
  uint64_t kept_bytes = 0;
  std::optional<uint64_t> written_bytes;
  for (const Region& region : capture.regions) {
    memory_bytes += region.size_bytes;
    kept_bytes += (bytes_in(region.before) | bytes_in(region.after)).size_bytes();
    if (region.written) written_bytes = written_bytes.value_or(0) + region.written->size_bytes;
  }
  json["memory_bytes"] = memory_bytes;
  json["kept_bytes"] = kept_bytes;
  json["written_bytes"] = or_null(written_bytes);
  json["size_on_disk_bytes"] = folder.size_on_disk_bytes();
  return {json};
}

}  // namespace

Result info(const InfoRequest& request) { return for_each_capture(request.path, describe); }

}  // namespace vkr
