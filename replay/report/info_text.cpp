#include "replay/report/info_text.h"

#include "common/vulkan/tables.h"
#include "replay/report/phrases.h"

namespace vkr::report {
namespace {

// VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT becomes "device local".
std::string readable(std::string name, std::string_view prefix) {
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  return lower_case(join(split(name.substr(0, name.find("_BIT")), "_"), " "));
}

std::string readable_list(const std::vector<std::string>& names, std::string_view prefix) {
  std::vector<std::string> parts;
  for (const std::string& name : names) parts.push_back(readable(name, prefix));
  return join(parts, ", ");
}

Table::Row binding_row(const BindingInfo& binding) {
  std::string number = binding.set ? strf("{}.{}", *binding.set, binding.binding) : "by address";
  if (binding.elements != 1 || binding.element != 0) number += strf("[{}]", binding.element);
  if (binding.elements != 1) number += strf(" of {}", binding.elements);
  const char* if_not_written = binding.read ? "read" : "unused";
  const char* if_written = binding.read ? "read, written" : "written";
  std::string type =
      binding.element_type == Scalar::kUnknown ? "mixed" : scalar_name(binding.element_type);
  if (!binding.format.empty()) type = readable(binding.format, "VK_FORMAT_");
  if (binding.image.image) type += ", " + groups_text(binding.image.image->extent);
  std::string place = binding.is_null ? "null descriptor" : "";
  if (binding.region)
    place = strf("region {} + {}{}", *binding.region, binding.offset,
                 binding.overlaps ? " (overlaps)" : "");
  return {number,
          binding.name,
          readable(binding.type, "VK_DESCRIPTOR_TYPE_"),
          binding.written ? if_written : if_not_written,
          type,
          size_text(binding.size_bytes),
          place,
          readable_list(binding.memory, "VK_MEMORY_PROPERTY_") +
              (binding.imported ? ", imported" : "")};
}

std::string titled_table(const char* heading, const Table& table) {
  return table.empty() ? "" : strf("\n{}\n{}", heading, table.text("  "));
}

std::string interface_tables(const CaptureInfo& info) {
  Table bindings({"set.binding", "name", "kind", "access", "type", ">size", "place", "memory"});
  for (const BindingInfo& binding : info.bindings) bindings.add(binding_row(binding));
  Table specialization({">id", "name", "type", "value"});
  for (const auto& [id, constant, is_default] : info.spec_constants)
    specialization.add({whole_text(id), constant.name, scalar_name(constant.type),
                        constant.value + (is_default ? " (default)" : "")});
  Table pushed({">offset", "name", "type", "value"});
  for (const auto& [offset, constant] : info.push_constants)
    pushed.add({whole_text(offset), constant.name, scalar_name(constant.type), constant.value});
  return titled_table("Bindings", bindings) +
         titled_table("Specialization constants", specialization) +
         titled_table("Push constants", pushed);
}

void add_pipeline_facts(const CaptureInfo& info, Table& facts) {
  const PipelineState& pipeline = info.pipeline;
  facts.add({"shader", strf("{} of SPIR-V, entry point {}", size_text(info.spirv_bytes),
                            pipeline.entry_point)});
  if (const auto& size = info.workgroup_size)
    facts.add({"workgroup", strf("{},{},{} invocations, {} of shared memory", (*size)[0],
                                 (*size)[1], (*size)[2], size_text(info.shared_bytes))});
  if (info.base_group != Groups{}) facts.add({"base group", groups_text(info.base_group)});
  if (pipeline.required_subgroup_size != 0)
    facts.add({"subgroup size", whole_text(pipeline.required_subgroup_size)});
  if (pipeline.stage_flags != 0)
    facts.add({"stage flags", readable_list(flag_names("VkPipelineShaderStageCreateFlagBits",
                                                       pipeline.stage_flags),
                                            "VK_PIPELINE_SHADER_STAGE_CREATE_")});
  if (pipeline.robustness)
    facts.add({"robustness", readable(enum_name("VkPipelineRobustnessBufferBehavior",
                                                pipeline.robustness->storage_buffers),
                                      "VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_")});
}

}  // namespace

std::string steps_table(const CaptureInfo& info) {
  if (info.steps.size() < 2) return "";
  Table table(
      {">step", "after", "name", "groups", "reads from step", "writes set.binding", "feeds step"});
  for (const StepInfo& step : info.steps) {
    std::vector<std::string> commands;
    for (const CommandInfo& command : step.commands)
      commands.push_back(name_of(command.kind) +
                         (command.size_bytes > 0 ? " of " + size_text(command.size_bytes) : ""));
    commands.erase(std::unique(commands.begin(), commands.end()), commands.end());
    std::vector<std::string> inputs;
    for (const StepInput& input : step.inputs)
      inputs.push_back(strf("{} (at {})", input.step, join(input.bindings, ", ")));
    std::vector<std::string> feeds;
    for (const uint32_t reader : step.feeds) feeds.push_back(whole_text(reader));
    table.add({whole_text(step.step), join(commands, ", "),
               step.name + (step.selected ? " (selected)" : ""), groups_text(step.groups),
               join(inputs, ", "), join(step.writes, ", "), join(feeds, ", ")});
  }
  return titled_table("Steps", table);
}

std::string one_info_text(const CaptureInfo& info) {
  Table facts;
  facts.add({"application", strf("{}, occurrence {}", info.application.program, info.occurrence)});
  facts.add({"device", device_line(device_name(info.device))});
  if (info.queue)
    facts.add({"queue", strf("{}, family {}", info.queue->graphics ? "graphics" : "compute",
                             info.queue->family)});
  if (info.in_application) facts.add({"time there", in_application_line(info.in_application)});
  if (!info.labels.empty()) facts.add({"labels", join(info.labels, " > ")});
  if (!info.capture.steps) add_pipeline_facts(info, facts);
  facts.add({"size", strf("{} on disk, for {} of memory{}", size_text(info.size_on_disk_bytes),
                          size_text(info.memory_bytes),
                          info.written_bytes
                              ? strf(", of which it writes {}", size_text(*info.written_bytes))
                              : "")});
  if (info.trimmed)
    facts.add({"trimmed", strf("to {}{}", size_text(info.kept_bytes),
                               info.outputs_hashed ? ", with only hashes of the outputs" : "")});
  return title(info.capture) + "\n" + facts.text("  ") + steps_table(info) +
         (info.capture.steps ? "\n--steps N shows the bindings and constants of a step.\n"
                               "`compare --steps FIRST-LAST --glsl FILE` tries one shader in place "
                               "of several steps.\n"
                             : interface_tables(info)) +
         note_lines(info.notes);
}

std::string info_text(const PerCapture<CaptureInfo>& result) {
  if (!result.is_set) return each_capture(result, one_info_text);
  Table table({"capture", "shader", "groups", ">on disk"});
  for (const CaptureInfo* info : result.results())
    table.add({info->capture.path, info->capture.shader, groups_text(info->capture.groups),
               size_text(info->size_on_disk_bytes)});
  std::string text = table.text();
  for (const auto& entry : result.entries)
    if (entry.error) text += entry.error->message + "\n";
  return text + "Give `info` one of these captures to see its bindings and constants.\n";
}

}  // namespace vkr::report
