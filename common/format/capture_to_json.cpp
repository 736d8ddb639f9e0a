#include "common/base/text.h"
#include "common/format/capture.h"
#include "common/json/json.h"
#include "common/os/home.h"
#include "common/vulkan/tables.h"

namespace vkr {
namespace {

Json layout_json(const SetLayout& layout) {
  Json bindings = Json::array();
  for (const LayoutBinding& binding : layout.bindings)
    bindings.push_back({{"binding", binding.binding},
                        {"type", enum_name("VkDescriptorType", binding.type)},
                        {"count", binding.count},
                        {"flags", flag_names("VkDescriptorBindingFlagBits", binding.flags)}});
  return {{"flags", flag_names("VkDescriptorSetLayoutCreateFlagBits", layout.flags)},
          {"bindings", bindings}};
}

template <typename T>
Json list_json(const std::vector<T>& items, Json (*convert)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

Json range_json(Range range) { return {{"offset", range.begin}, {"size_bytes", range.size()}}; }

Json extent_json(const Extent& extent) {
  Json json = range_json(extent.range);
  json["blob"] = extent.blob;
  if (extent.blob_bytes != 0)
    json.update({{"blob_offset", extent.blob_offset}, {"blob_bytes", extent.blob_bytes}});
  return json;
}

Json region_json(const Region& region) {
  Json json = {
      {"size_bytes", region.size_bytes},
      {"allocation_offset", region.allocation_offset},
      {"memory_type", region.memory_type},
      {"memory_properties", flag_names("VkMemoryPropertyFlagBits", region.memory_properties)},
      {"heap_size_bytes", region.heap_size_bytes},
      {"imported", region.imported},
      {"buffer_usage", flag_names("VkBufferUsageFlagBits2", region.buffer_usage)},
      {"before", list_json(region.before, extent_json)},
      {"after", list_json(region.after, extent_json)}};
  if (region.allocation != 0) json["allocation"] = region.allocation;
  if (region.image) json["image"] = image_to_json(*region.image);
  if (region.written)
    json["written"] = {{"size_bytes", region.written->size_bytes}, {"hash", region.written->hash}};
  return json;
}

Json touches_json(const std::vector<Touch>& touches) {
  Json list = Json::array();
  for (const Touch& touch : touches)
    list.push_back({{"view", or_null(touch.view)},
                    {"size_bytes", touch.size_bytes},
                    {"written", touch.written}});
  return list;
}

Json view_json(const View& view) {
  Json json = {{"set", view.set == kAddressedSet ? Json() : Json(view.set)},
               {"binding", view.binding},
               {"element", view.element},
               {"type", enum_name("VkDescriptorType", view.type)},
               {"region", or_null(view.region)},
               {"offset", view.range.begin},
               {"size_bytes", view.range.size()},
               {"buffer_name", view.buffer_name}};
  if (view.format != VK_FORMAT_UNDEFINED) json["format"] = enum_name("VkFormat", view.format);
  if (view.image_view) json["image_view"] = image_view_to_json(*view.image_view);
  if (view.sampler) json["sampler"] = sampler_to_json(*view.sampler);
  if (!view.data.empty()) json["data"] = to_hex(view.data);
  if (view.set == kAddressedSet) json["address"] = strf("{:#x}", view.address);
  if (view.holds_addresses) json["holds_addresses"] = true;
  return json;
}

// A bindless array may have a million elements. Consecutive descriptors that differ only by a
// constant step in their offset are therefore written as one entry, with a count and a stride.
Json views_json(const Dispatch& dispatch) {
  const std::vector<View>& views = dispatch.views;
  const auto kind = [](const View& view) {
    return std::tie(view.set, view.binding, view.type, view.region, view.buffer_name, view.format,
                    view.image_view, view.sampler, view.address, view.holds_addresses);
  };
  Json list = Json::array();
  for (size_t first = 0, end = 1; first < views.size(); first = end++) {
    const View& view = views[first];
    const uint64_t stride = end < views.size() ? views[end].range.begin - view.range.begin : 0;
    while (end < views.size() && stride <= kMaxCaptureBytes && kind(views[end]) == kind(view) &&
           views[end].element == view.element + (end - first) &&
           views[end].range ==
               Range{views[end - 1].range.begin + stride, views[end - 1].range.end + stride})
      ++end;
    list.push_back(view_json(view));
    if (end - first > 1) list.back().update({{"count", end - first}, {"stride", stride}});
  }
  // A reader that does not know these entries refuses their type. It would ignore a key of their
  // own, and then replay the dispatch without the descriptors.
  for (const MissingDescriptors& missing : dispatch.missing) {
    Json elements = Json::array();
    for (const Range& range : missing.elements)
      elements.push_back({{"first", range.begin}, {"count", range.size()}});
    list.push_back({{"set", missing.set},
                    {"binding", missing.binding},
                    {"element", missing.elements.empty() ? 0 : missing.elements.begin()->begin},
                    {"type", "missing"},
                    {"elements", elements},
                    {"reason", missing.reason}});
  }
  return list;
}

Json pipeline_keys(const Dispatch& dispatch) {
  return {{"name", dispatch.name},
          {"shader", dispatch.shader},
          {"pipeline", pipeline_to_json(dispatch.pipeline)},
          {"set_layouts", list_json(dispatch.set_layouts, layout_json)}};
}

Json dispatch_keys(const Dispatch& dispatch) {
  return {{"groups", dispatch.groups},     {"base_group", dispatch.base_group},
          {"labels", dispatch.labels},     {"occurrence", dispatch.occurrence},
          {"indirect", dispatch.indirect}, {"push_constants", to_hex(dispatch.push_constants)},
          {"views", views_json(dispatch)}};
}

Json code_json(const std::vector<Extent>& code) {
  return {{"size_bytes", bytes_in(code).size_bytes()}, {"extents", list_json(code, extent_json)}};
}

// `memory_key` says what Place::memory is.
Json place_json(const Place& place, const char* memory_key) {
  Json json = {{memory_key, place.memory}};
  json.update(range_json(place.range));
  return json;
}

Json commands_json(const std::vector<QueueCommand>& commands, const char* memory_key) {
  Json list = Json::array();
  for (const QueueCommand& command : commands) {
    Json& json = list.emplace_back(Json{{"kind", name_of(command.kind)}});
    if (command.kind == QueueCommand::kBarrier)
      json.update({{"src_stages", command.src_stages},
                   {"src_access", command.src_access},
                   {"dst_stages", command.dst_stages},
                   {"dst_access", command.dst_access}});

    if (command.from) json["from"] = place_json(*command.from, memory_key);
    if (command.to) json["to"] = place_json(*command.to, memory_key);
    if (command.kind == QueueCommand::kFill) json["word"] = command.word;
    if (!command.data.empty()) json["data"] = list_json(command.data, extent_json);
    for (const TransferAccess& access : command.accesses)
      json["accesses"].push_back({{"place", place_json(access.place, memory_key)},
                                  {"is_write", access.is_write},
                                  {"is_whole", access.is_whole}});
  }
  return list;
}

Json steps_json(const Capture& capture) {
  Json list;
  std::map<std::string, size_t> first_with_pipeline;
  for (const Step& step : capture.steps) {
    Json json = Json::object();
    if (list.size() != capture.selected_step) {
      json = pipeline_keys(step);
      const auto [first, is_new] = first_with_pipeline.emplace(json_line(json), list.size());
      if (is_new)
        json["code"] = code_json(step.code);
      else
        json = {{"like", first->second}};
      json.update(dispatch_keys(step));
    }
    json.update({{"commands", commands_json(step.commands, "region")},
                 {"reads", Json::array()},
                 {"outputs", Json::array()}});
    for (const auto& [region, bytes] : step.reads)
      for (const Range& range : bytes)
        json["reads"].push_back(place_json({region, range}, "region"));
    for (const auto& [region, extents] : step.outputs)
      json["outputs"].push_back({{"region", region}, {"extents", list_json(extents, extent_json)}});
    list.push_back(std::move(json));
  }
  return list;
}

Json position_json(const QueuePosition& position) {
  return {{"queue", position.queue},
          {"serial", position.serial},
          {"key_occurrence", position.key_occurrence},
          {"commands", commands_json(position.commands, "allocation")},
          {"may_have_stored_nan", position.may_have_stored_nan},
          {"have_inputs_changed", position.have_inputs_changed},
          {"wants_limits", position.wants_limits}};
}

Json replaced_json(const ReplacedDispatch& replaced) {
  return {{"shader", replaced.shader},
          {"code", code_json(replaced.code)},
          {"pipeline", pipeline_to_json(replaced.pipeline)},
          {"groups", replaced.groups},
          {"push_constants", to_hex(replaced.push_constants)}};
}

}  // namespace

Json in_application_to_json(const std::optional<InApplication>& given) {
  if (!given) return nullptr;
  return {{"count", given->count},
          {"median_ns", or_null(given->median_ns)},
          {"spread", given->median_ns ? Json(given->spread) : Json()},
          {"share", or_null(given->share)},
          {"shader_share", or_null(given->shader_share)},
          {"overlap_ratio", or_null(given->overlap_ratio)},
          {"context_weight", or_null(given->context_weight)}};
}

Json specialization_to_json(const std::map<uint32_t, Bytes>& constants) {
  Json list = Json::array();
  for (const auto& [id, data] : constants) list.push_back({{"id", id}, {"data", to_hex(data)}});
  return list;
}

Json application_to_json(const ApplicationInfo& application) {
  std::map<std::string, std::string> environment = application.environment;
  for (auto& [name, value] : environment) value = os::without_home(value);
  return {{"program", application.program},
          {"name", os::without_home(application.name)},
          {"engine", application.engine},
          {"api_version", version_text(application.api_version)},
          {"environment", environment}};
}

Json pipeline_to_json(const PipelineState& pipeline) {
  Json robustness;
  if (const auto& given = pipeline.robustness) {
    constexpr const char* kBuffers = "VkPipelineRobustnessBufferBehavior";
    robustness = {{"storage_buffers", enum_name(kBuffers, given->storage_buffers)},
                  {"uniform_buffers", enum_name(kBuffers, given->uniform_buffers)},
                  {"images", enum_name("VkPipelineRobustnessImageBehavior", given->images)}};
  }
  return {{"entry_point", pipeline.entry_point},
          {"flags", flag_names("VkPipelineCreateFlagBits2", pipeline.flags)},
          {"stage_flags", flag_names("VkPipelineShaderStageCreateFlagBits", pipeline.stage_flags)},
          {"required_subgroup_size", pipeline.required_subgroup_size},
          {"robustness", robustness},
          {"specialization", specialization_to_json(pipeline.specialization)}};
}

Json device_to_json(const DeviceInfo& device) {
  Json json = {{"name", device.name},
               {"vendor_id", device.vendor_id},
               {"device_id", device.device_id},
               {"api_version", version_text(device.api_version)},
               {"driver_name", device.driver_name},
               {"driver_info", device.driver_info},
               {"driver_version", device.driver_version},
               {"extensions", device.extensions},
               {"features", device.features}};
  if (device.subgroup_size != 0) json["subgroup_size"] = device.subgroup_size;
  return json;
}

Json capture_to_json(const Capture& capture) {
  Json json = {{"format", "vkreplay-capture"}, {"version", kCaptureVersion}};
  json.update(pipeline_keys(capture));
  json.update({{"created", capture.created},
               {"lost_device", capture.lost_device},
               {"trimmed", capture.trimmed},
               {"outputs_hashed", capture.outputs_hashed},
               {"ran", capture.ran},
               {"notes", capture.notes},
               {"in_application", in_application_to_json(capture.in_application)},
               {"application", application_to_json(capture.application)},
               {"device", device_to_json(capture.device)},
               {"queue", capture.queue ? Json{{"family", capture.queue->family},
                                              {"graphics", capture.queue->graphics}}
                                       : Json()},

               {"cache_history",
                capture.cache_history ? list_json(*capture.cache_history, touches_json) : Json()},
               {"position", capture.position ? position_json(*capture.position) : Json()},
               {"replaced", capture.replaced ? replaced_json(*capture.replaced) : Json()}});
  for (Json keys = dispatch_keys(capture); auto& [key, value] : keys.get_ref<Json::object_t&>())
    json[key] = std::move(value);
  json["regions"] = list_json(capture.regions, region_json);
  json.update({{"selected_step", capture.selected_step},
               {"steps_are_context", capture.steps_are_context},
               {"steps", steps_json(capture)}});
  json.update(Json::parse(capture.foreign_keys));
  return json;
}

}  // namespace vkr
