#include <bit>
#include <tuple>

#include "common/base/text.h"
#include "common/format/capture.h"
#include "common/format/enum_json.h"
#include "common/json/json.h"
#include "common/vulkan/tables.h"

namespace vkr {
namespace {

uint32_t read_version(const Field& field) {
  std::vector<uint32_t> parts;
  for (const std::string& part : split(field.string(), "."))
    if (const auto number = parse_unsigned(part); number && *number < 1024)
      parts.push_back(*number);
  if (parts.size() != 3) field.fail("is not a version such as 1.3.0");
  return VK_MAKE_API_VERSION(0, parts[0], parts[1], parts[2]);
}

// Hashes are used as file names, so only hex digits of the right length are accepted.
std::string read_hash(const Field& field, size_t size_bytes) {
  const Bytes hash = field.hex(size_bytes);
  if (hash.size() != size_bytes) field.fail(strf("is not {} hex digits", 2 * size_bytes));
  return to_hex(hash);
}

Range read_range(const Field& field, uint64_t region_bytes, uint64_t max_bytes) {
  const uint64_t offset = field["offset"].number(kMaxCaptureBytes);
  const Range range{offset, offset + field["size_bytes"].number(max_bytes)};
  if (range.size() == 0) field.fail("is empty");
  if (range.end > region_bytes)
    field.fail(strf("ends at byte {}, past the end of its region ({})", range.end, region_bytes));
  return range;
}

SetLayout read_layout(const Field& field) {
  SetLayout layout;
  layout.flags = read_flags(field["flags"], "VkDescriptorSetLayoutCreateFlagBits");
  for (const Field& item : field["bindings"].items()) {
    LayoutBinding binding;
    binding.binding = item["binding"].number(kMaxDescriptors);
    binding.type = static_cast<VkDescriptorType>(read_enum(item["type"], "VkDescriptorType"));
    binding.count = item["count"].u32();
    binding.flags = read_flags(item["flags"], "VkDescriptorBindingFlagBits");
    if (!layout.bindings.empty() && binding.binding <= layout.bindings.back().binding)
      item.fail("is out of order");
    layout.bindings.push_back(binding);
  }
  return layout;
}

// The extents must cover the whole region, unless the capture is trimmed. Otherwise a gap means
// that data was lost.
std::vector<Extent> read_extents(const Field& field, uint64_t region_bytes, bool trimmed) {
  std::vector<Extent> extents;
  uint64_t covered = 0;
  for (const Field& item : field.items()) {
    Extent& extent = extents.emplace_back(
        Extent{read_range(item, region_bytes, kMaxExtentBytes), read_hash(item["blob"], 16)});
    if (const auto blob_bytes = item.find("blob_bytes")) {
      extent.blob_bytes = blob_bytes->number(kMaxExtentBytes);
      extent.blob_offset = item["blob_offset"].number(kMaxExtentBytes);
      if (extent.blob_offset + extent.range.size() > extent.blob_bytes)
        item.fail("runs past the end of its blob");
    }
    if (trimmed ? extents.back().range.begin < covered : extents.back().range.begin != covered)
      item.fail(strf("does not start at {}byte {}", trimmed ? "or after " : "", covered));
    covered = extents.back().range.end;
  }
  if (covered != region_bytes && !trimmed)
    field.fail(strf("covers {} of {} bytes", covered, region_bytes));
  return extents;
}

Region read_region(const Field& field, uint64_t bytes_left, bool trimmed) {
  Region region;
  region.size_bytes = field["size_bytes"].number(bytes_left);
  if (region.size_bytes == 0) field.fail("is empty");
  region.allocation_offset = field["allocation_offset"].number(1ULL << 53);
  region.memory_type = field["memory_type"].number(VK_MAX_MEMORY_TYPES - 1);
  region.memory_properties = read_flags(field["memory_properties"], "VkMemoryPropertyFlagBits");
  region.heap_size_bytes = field["heap_size_bytes"].number(INT64_MAX);
  region.imported = field["imported"].boolean();
  if (const auto found = field.find("allocation")) region.allocation = found->number(INT64_MAX);
  region.buffer_usage = read_flags(field["buffer_usage"], "VkBufferUsageFlagBits2", INT64_MAX);
  region.before = read_extents(field["before"], region.size_bytes, trimmed);
  region.after = read_extents(field["after"], region.size_bytes, trimmed);
  if (const auto image = field.find("image")) {
    region.image = std::make_shared<ImageInfo>(image_from_json(*image));
    if (region.image->size_bytes() != region.size_bytes)
      image->fail("has parts of another size than the region");
  }
  if (const auto written = field.find("written"))
    region.written = {(*written)["size_bytes"].number(region.size_bytes + 3),
                      read_hash((*written)["hash"], 8)};
  return region;
}

void expect_in_layout(const Field& field, const View& view, uint64_t count,
                      const Dispatch& dispatch) {
  const LayoutBinding* declared = view.set < dispatch.set_layouts.size()
                                      ? dispatch.set_layouts[view.set].find(view.binding)
                                      : nullptr;
  if (declared == nullptr || view.element + count > declared->count ||
      (declared->type != view.type && declared->type != VK_DESCRIPTOR_TYPE_MUTABLE_EXT))
    field.fail("does not fit set_layouts");
}

uint32_t read_region_number(const Field& field, const std::vector<Region>& regions) {
  if (field["region"].u32() >= regions.size())
    field["region"].fail("names a region that is not there");
  return field["region"].u32();
}

void read_memory(const Field& field, View& view, const std::vector<Region>& regions) {
  view.region = read_region_number(field, regions);
  const Region& region = regions[*view.region];
  view.range = read_range(field, region.size_bytes, kMaxCaptureBytes);
  if (is_image_descriptor(view.type) != (region.image != nullptr))
    field["region"].fail("is of another kind than the descriptor");
  if (region.image || is_texel_descriptor(view.type))
    view.format = format_from_json(field["format"]);
  if (region.image) {
    view.image_view =
        std::make_shared<ImageViewInfo>(image_view_from_json(field["image_view"], *region.image));
    if (find_format(view.format)->block_bytes != find_format(region.image->format)->block_bytes)
      field["format"].fail("has texels of another size than the image's");
  }
  if (const auto holds = field.find("holds_addresses")) view.holds_addresses = holds->boolean();
}

// Reads one entry of "views", which may stand for several evenly spaced descriptors of an array.
void read_views(const Field& field, const std::vector<Region>& regions, Dispatch& dispatch) {
  constexpr uint64_t kMaxViews = 2 * kMaxDescriptors;
  constexpr size_t kMaxInlineBytes = 4 << 20;
  View view;
  view.set = field.find("address") ? kAddressedSet : field["set"].number(kMaxSets);
  view.binding = field["binding"].number(view.set == kAddressedSet ? 0 : UINT32_MAX);
  view.element = field["element"].number(kMaxDescriptors - 1);
  view.type = static_cast<VkDescriptorType>(read_enum(field["type"], "VkDescriptorType"));
  view.buffer_name = field["buffer_name"].string().substr(0, 128);
  const bool has_memory = is_buffer_descriptor(view.type) || is_texel_descriptor(view.type) ||
                          is_image_descriptor(view.type);
  const bool is_inline = view.type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
  if (!has_memory && !is_inline && !has_sampler(view.type))
    field["type"].fail("is not one that can be replayed");
  if (has_memory && (field.find("region") || view.set == kAddressedSet))
    read_memory(field, view, regions);
  if (has_sampler(view.type))
    view.sampler = std::make_shared<SamplerInfo>(sampler_from_json(field["sampler"]));
  if (is_inline) view.data = field["data"].hex(kMaxInlineBytes);
  if (is_inline && (view.data.empty() || view.data.size() % 4 != 0 || view.element != 0))
    field["data"].fail("is not a whole number of 4-byte words that starts at element 0");

  const uint64_t count = field.find("count")
                             ? field["count"].number(is_inline ? 1 : kMaxDescriptors - view.element)
                             : 1;
  const uint64_t stride =
      field.find("stride") && view.region ? field["stride"].number(kMaxCaptureBytes) : 0;
  if (count == 0 || dispatch.views.size() + count > kMaxViews)
    field.fail(strf("is empty, or exceeds the limit of {} descriptors", kMaxViews));
  if (view.region && view.range.end + (count - 1) * stride > regions[*view.region].size_bytes)
    field.fail("runs past the end of its region");
  if (view.set != kAddressedSet) {
    expect_in_layout(field, view, is_inline ? view.data.size() : count, dispatch);
  } else {
    view.address = parse_unsigned(field["address"].string()).value_or(0);
    if (view.address == 0 || view.address + view.range.size() < view.address || count > 1 ||
        view.type != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
      field["address"].fail("is not the valid address of a single storage buffer");
  }
  if (!dispatch.views.empty()) {
    const View& last = dispatch.views.back();
    if (std::tie(view.set, view.binding, view.element) <=
        std::tie(last.set, last.binding, last.element))
      field.fail("repeats a descriptor, or is out of order");
  }
  if (count > dispatch.views.size()) dispatch.views.reserve(dispatch.views.size() + count + 64);
  for (uint64_t i = 0; i < count;
       ++i, ++view.element, view.range = {view.range.begin + stride, view.range.end + stride})
    dispatch.views.push_back(view);
}

MissingDescriptors read_missing(const Field& field, const Dispatch& dispatch) {
  MissingDescriptors missing{field["set"].u32(), field["binding"].u32()};
  if (missing.set >= dispatch.set_layouts.size() ||
      dispatch.set_layouts[missing.set].find(missing.binding) == nullptr)
    field.fail("does not fit set_layouts");
  missing.reason = field["reason"].string().substr(0, 512);
  for (const Field& item : field["elements"].items()) {
    const uint64_t first = item["first"].u32();
    if (!missing.elements.empty() && first < missing.elements.ranges().back().end)
      item.fail("is out of order");
    missing.elements.add({first, first + item["count"].u32()});
  }
  return missing;
}

CacheHistory read_history(const Field& field, const Capture& capture) {
  CacheHistory history;
  size_t count = 0;
  for (const Field& dispatch : field.items()) {
    history.emplace_back();
    for (const Field& item : dispatch.items()) {
      if (++count > kMaxTouches) item.fail(strf("exceeds the limit of {} entries", kMaxTouches));
      const auto view = item.find("view");
      if (view && (view->u32() >= capture.views.size() || !capture.views[view->u32()].region))
        view->fail("does not name a view that has memory");
      history.back().push_back({view ? std::optional(view->u32()) : std::nullopt,
                                item["size_bytes"].number(kMaxCaptureBytes),
                                item["written"].boolean()});
    }
  }
  return history;
}

// Reads what a step may take from an earlier one.
void read_pipeline_keys(const Field& field, Dispatch& dispatch) {
  dispatch.name = field["name"].string();
  dispatch.shader = read_hash(field["shader"], 8);
  dispatch.pipeline = pipeline_from_json(field["pipeline"]);
  for (const Field& item : field["set_layouts"].items()) {
    if (dispatch.set_layouts.size() == kMaxSets)
      item.fail(strf("exceeds the limit of {} sets", kMaxSets));
    dispatch.set_layouts.push_back(read_layout(item));
  }
}

Bytes read_push_constants(const Field& field) {
  Bytes bytes = field.hex(kMaxPushBytes);
  if (bytes.size() % 4 != 0) field.fail("is not a whole number of 4-byte words");
  return bytes;
}

void read_dispatch_keys(const Field& field, const std::vector<Region>& regions,
                        Dispatch& dispatch) {
  dispatch.groups = groups_from_json(field["groups"]);
  dispatch.base_group = groups_from_json(field["base_group"]);
  dispatch.labels = field["labels"].strings();
  dispatch.occurrence = field["occurrence"].number(INT64_MAX);
  if (const auto found = field.find("indirect")) dispatch.indirect = found->boolean();
  dispatch.push_constants = read_push_constants(field["push_constants"]);
  for (const Field& item : field["views"].items()) {
    if (item["type"].json() == "missing")
      dispatch.missing.push_back(read_missing(item, dispatch));
    else
      read_views(item, regions, dispatch);
  }
}

std::vector<Extent> read_code(const Field& field) {
  return read_extents(field["extents"], field["size_bytes"].number(kMaxShaderBytes), false);
}

Place read_place_in_allocation(const Field& place) {
  const uint64_t offset = place["offset"].number(INT64_MAX);
  return {place["allocation"].number(INT64_MAX),
          {offset, offset + place["size_bytes"].number(INT64_MAX)}};
}

// Without `regions`, the command is of a QueuePosition.
QueueCommand read_command(const Field& field, const std::vector<Region>* regions) {
  const auto kind = from_name<QueueCommand::Kind>(field["kind"].string());
  if (!kind || (regions != nullptr && *kind >= QueueCommand::kDraw))
    field["kind"].fail("is not a command that can be replayed");
  QueueCommand command{*kind};
  const auto read_place = [&](const Field& place) -> Place {
    if (regions == nullptr) return read_place_in_allocation(place);
    const uint32_t region = read_region_number(place, *regions);
    return {region, read_range(place, (*regions)[region].size_bytes, kMaxCaptureBytes)};
  };
  if (*kind == QueueCommand::kBarrier) {
    command.src_stages = field["src_stages"].u32();
    command.src_access = field["src_access"].u32();
    command.dst_stages = field["dst_stages"].u32();
    command.dst_access = field["dst_access"].u32();
  }

  if (*kind == QueueCommand::kCopy) command.from = read_place(field["from"]);
  if (*kind == QueueCommand::kFill) command.word = field["word"].u32();
  const bool writes = *kind >= QueueCommand::kCopy && *kind <= QueueCommand::kWrite;
  if (regions != nullptr ? writes : command.from || field.find("to"))
    command.to = read_place(field["to"]);
  if (command.from && command.from->range.size() != command.to->range.size())
    field.fail("copies to a range of another size");
  if (regions != nullptr && writes)
    command.data = read_extents(field["data"], command.to->range.end, true);
  if (const auto accesses = field.find("accesses"); accesses && regions == nullptr)
    for (const Field& item : accesses->items())
      command.accesses.push_back(
          {read_place(item["place"]), item["is_write"].boolean(), item["is_whole"].boolean()});
  return command;
}

void read_steps(const Field& root, Capture& capture) {
  const std::vector<Field> items = root["steps"].items();
  if (items.empty() || items.size() > kMaxSteps)
    root["steps"].fail(strf("does not have 1 to {} entries", kMaxSteps));
  if (!capture.trimmed || capture.outputs_hashed)
    root.fail("is a sequence, which must be trimmed and keep its outputs");
  capture.selected_step = root["selected_step"].number(items.size() - 1);
  capture.steps_are_context = root["steps_are_context"].boolean();
  for (const Field& item : items) {
    Step step;
    if (capture.steps.size() == capture.selected_step) {
      static_cast<Dispatch&>(step) = capture;
    } else {
      const auto like = item.find("like");
      if (like && like->u32() >= capture.steps.size()) like->fail("does not name an earlier step");
      read_pipeline_keys(like ? items[like->u32()] : item, step);
      step.code = read_code((like ? items[like->u32()] : item)["code"]);
      read_dispatch_keys(item, capture.regions, step);
    }
    for (const Field& command : item["commands"].items())
      step.commands.push_back(read_command(command, &capture.regions));
    for (const Field& read : item["reads"].items()) {
      const uint32_t region = read_region_number(read, capture.regions);
      step.reads[region].add(
          read_range(read, capture.regions[region].size_bytes, kMaxCaptureBytes));
    }
    for (const Field& output : item["outputs"].items()) {
      const uint32_t region = read_region_number(output, capture.regions);
      step.outputs[region] =
          read_extents(output["extents"], capture.regions[region].size_bytes, true);
    }
    capture.steps.push_back(std::move(step));
  }
}

QueuePosition read_position(const Field& field) {
  QueuePosition position{field["queue"].number(INT64_MAX), field["serial"].number(INT64_MAX),
                         field["key_occurrence"].number(INT64_MAX)};
  for (const Field& item : field["commands"].items())
    position.commands.push_back(read_command(item, nullptr));
  const auto is_set = [&](const char* key) { return field.find(key) && field[key].boolean(); };
  position.may_have_stored_nan = is_set("may_have_stored_nan");
  position.have_inputs_changed = is_set("have_inputs_changed");
  position.wants_limits = is_set("wants_limits");
  return position;
}

std::string foreign_keys(const Json& json, const Field& root) {
  constexpr size_t kMaxKeys = 1024;
  static const Json ours = capture_to_json({});
  Json foreign = Json::object();
  for (const auto& [key, value] : json.items())
    if (!ours.contains(key)) foreign[key] = value;
  if (foreign.size() > kMaxKeys) root.fail(strf("has more than {} unknown keys", kMaxKeys));
  return json_line(foreign);
}

}  // namespace

ApplicationInfo application_from_json(const Field& field) {
  ApplicationInfo application{field["program"].string(), field["name"].string(),
                              field["engine"].string(), read_version(field["api_version"])};
  for (const auto& [name, value] : field["environment"].members())
    application.environment[name] = value.string();
  return application;
}

InApplication in_application_from_json(const Field& field) {
  const auto real = [&](const char* key) {
    const auto found = field.find(key);
    return found ? std::optional(found->real()) : std::nullopt;
  };
  return {field["count"].number(INT64_MAX),
          real("median_ns"),
          real("spread").value_or(0),
          real("share"),
          real("shader_share"),
          real("overlap_ratio"),
          real("context_weight")};
}

std::map<uint32_t, Bytes> specialization_from_json(const Field& field) {
  std::map<uint32_t, Bytes> constants;
  for (const Field& constant : field.items())
    constants[constant["id"].u32()] = constant["data"].hex(8);
  return constants;
}

Groups groups_from_json(const Field& field) {
  const std::vector<Field> items = field.items();
  if (items.size() != 3) field.fail("is not three numbers");
  return {items[0].u32(), items[1].u32(), items[2].u32()};
}

PipelineState pipeline_from_json(const Field& field) {
  PipelineState pipeline;
  pipeline.entry_point = field["entry_point"].string();
  pipeline.flags = read_flags(field["flags"], "VkPipelineCreateFlagBits2", INT64_MAX);
  pipeline.stage_flags = read_flags(field["stage_flags"], "VkPipelineShaderStageCreateFlagBits");
  pipeline.required_subgroup_size = field["required_subgroup_size"].number(128);
  if (std::popcount(pipeline.required_subgroup_size) > 1)
    field["required_subgroup_size"].fail("is not a power of two");
  if (const auto given = field.find("robustness")) {
    constexpr const char* kBuffers = "VkPipelineRobustnessBufferBehavior";
    Robustness& robustness = pipeline.robustness.emplace();
    robustness.storage_buffers = read_enum((*given)["storage_buffers"], kBuffers, 3);
    robustness.uniform_buffers = read_enum((*given)["uniform_buffers"], kBuffers, 3);
    robustness.images = read_enum((*given)["images"], "VkPipelineRobustnessImageBehavior", 3);
  }
  pipeline.specialization = specialization_from_json(field["specialization"]);
  return pipeline;
}

DeviceInfo device_from_json(const Field& field) {
  const std::vector<std::string> features = field["features"].strings();
  const std::optional<Field> subgroup_size = field.find("subgroup_size");
  return {field["name"].string(),
          field["vendor_id"].u32(),
          field["device_id"].u32(),
          read_version(field["api_version"]),
          field["driver_name"].string(),
          field["driver_info"].string(),
          field["driver_version"].u32(),
          field["extensions"].strings(),
          {features.begin(), features.end()},
          subgroup_size ? subgroup_size->u32() : 0};
}

Capture capture_from_json(const Json& json, const std::string& source) {
  const Field root(json, source);
  // In version 1, the keys that version 2 adds can only be a user's own.
  const bool has_version_2 = root.expect_format("vkreplay-capture", kCaptureVersion) >= 2;
  const auto find_new = [&](const char* key) {
    return has_version_2 ? root.find(key) : std::nullopt;
  };
  Capture capture;
  read_pipeline_keys(root, capture);
  if (const auto found = find_new("created")) capture.created = found->boolean();
  if (const auto found = root.find("lost_device")) capture.lost_device = found->boolean();
  if (const auto found = root.find("trimmed")) capture.trimmed = found->boolean();
  if (const auto found = root.find("outputs_hashed")) capture.outputs_hashed = found->boolean();
  if (const auto ran = root.find("ran")) capture.ran = ran->boolean();
  if (const auto found = root.find("in_application"))
    capture.in_application = in_application_from_json(*found);
  capture.notes = root["notes"].strings();
  capture.application = application_from_json(root["application"]);
  capture.device = device_from_json(root["device"]);
  if (const auto found = root.find("queue"))
    capture.queue = {(*found)["family"].u32(), (*found)["graphics"].boolean()};
  uint64_t bytes_left = kMaxCaptureBytes;
  for (const Field& item : root["regions"].items()) {
    capture.regions.push_back(read_region(item, bytes_left, capture.trimmed));
    bytes_left -= capture.regions.back().size_bytes;
  }
  read_dispatch_keys(root, capture.regions, capture);
  if (find_new("steps")) read_steps(root, capture);
  if (const auto found = find_new("position")) capture.position = read_position(*found);
  if (const auto found = find_new("replaced"))
    capture.replaced = {read_hash((*found)["shader"], 8), read_code((*found)["code"]),
                        pipeline_from_json((*found)["pipeline"]),
                        groups_from_json((*found)["groups"]),
                        read_push_constants((*found)["push_constants"])};
  if (const auto found = root.find("cache_history"))
    capture.cache_history = read_history(*found, capture);
  capture.foreign_keys = foreign_keys(json, root);
  return capture;
}

}  // namespace vkr
