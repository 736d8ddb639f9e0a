#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {
namespace {

// VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT reads as "device local".
std::string readable(const Json& vulkan_name, std::string_view prefix) {
  std::string name = plain(vulkan_name);
  if (name.starts_with(prefix)) name.erase(0, prefix.size());
  return lower_case(join(split(name.substr(0, name.find("_BIT")), "_"), " "));
}

std::string readable_list(const Json& names, std::string_view prefix) {
  std::vector<std::string> parts;
  for (const Json& name : names) parts.push_back(readable(name, prefix));
  return join(parts, ", ");
}

std::string bindings_text(const Json& bindings) {
  Table table({"set.binding", "name", "kind", "access", "type", ">size", "place", "memory"});
  for (const Json& binding : bindings) {
    const bool read = binding["read"];
    const char* unwritten = read ? "read" : "unused";
    const char* written = read ? "read, written" : "written";
    const std::string element =
        binding["elements"] != 1
            ? strf("[{}] of {}", plain(binding["element"]), plain(binding["elements"]))
            : "";
    std::string type =
        binding["element_type"] == "unknown" ? "mixed" : plain(binding["element_type"]);
    if (!binding["format"].is_null()) type = readable(binding["format"], "VK_FORMAT_");
    if (!binding["image"].is_null()) type += ", " + grid(binding["image"]["extent"]);
    table.add({(binding["set"].is_null()
                    ? "by address"
                    : strf("{}.{}", plain(binding["set"]), plain(binding["binding"]))) +
                   element,
               binding["name"], readable(binding["type"], "VK_DESCRIPTOR_TYPE_"),
               binding["written"] == true ? written : unwritten, type,
               size_text(binding["size_bytes"]),
               binding["region"].is_null()
                   ? (binding["null"] == true ? "null descriptor" : "")
                   : strf("region {} + {}{}", plain(binding["region"]), plain(binding["offset"]),
                          binding["overlaps"] == true ? " (overlaps)" : ""),
               readable_list(binding["memory"], "VK_MEMORY_PROPERTY_") +
                   (binding["imported"] == true ? ", imported" : "")});
  }
  return table.empty() ? "" : "\nBindings\n" + table.text("  ");
}

std::string constants_text(const char* heading, const char* key, const Json& constants) {
  Table table({strf(">{}", key), "name", "type", "value"});
  for (const Json& constant : constants)
    table.add({plain(constant[key]), constant["name"], constant["type"],
               plain(constant["value"]) + (constant.value("default", false) ? " (default)" : "")});
  return table.empty() ? "" : strf("\n{}\n{}", heading, table.text("  "));
}

std::string one_info(const Json& info) {
  const Json& pipeline = info["pipeline"];
  Table facts;
  facts.add({"application", strf("{}, occurrence {}", plain(info["application"]["program"]),
                                 plain(info["occurrence"]))});
  facts.add({"device", device_line(info["device"])});
  if (const Json& queue = info["queue"]; !queue.is_null())
    facts.add({"queue", strf("{}, family {}", queue["graphics"] == true ? "graphics" : "compute",
                             plain(queue["family"]))});
  if (!in_application_line(info).empty()) facts.add({"time there", in_application_line(info)});
  if (!info["labels"].empty()) facts.add({"labels", join(info["labels"], " > ")});
  facts.add({"shader", strf("{} of SPIR-V, entry point {}", size_text(info["spirv_bytes"]),
                            plain(pipeline["entry_point"]))});
  if (!info["workgroup_size"].is_null())
    facts.add({"workgroup", strf("{} invocations, {} of shared memory",
                                 grid(info["workgroup_size"]), size_text(info["shared_bytes"]))});
  if (info["base_group"] != Json{0, 0, 0}) facts.add({"base group", grid(info["base_group"])});
  if (pipeline["required_subgroup_size"] != 0)
    facts.add({"subgroup size", plain(pipeline["required_subgroup_size"])});
  if (!pipeline["stage_flags"].empty())
    facts.add({"stage flags",
               readable_list(pipeline["stage_flags"], "VK_PIPELINE_SHADER_STAGE_CREATE_")});
  if (!pipeline["robustness"].is_null())
    facts.add({"robustness", readable(pipeline["robustness"]["storage_buffers"],
                                      "VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_")});
  facts.add(
      {"size", strf("{} on disk, for {} of memory{}", size_text(info["size_on_disk_bytes"]),
                    size_text(info["memory_bytes"]),
                    info["written_bytes"].is_null()
                        ? ""
                        : strf(", of which it writes {}", size_text(info["written_bytes"])))});
  if (info["trimmed"] == true)
    facts.add({"trimmed",
               strf("to {}{}", size_text(info["kept_bytes"]),
                    info["outputs_hashed"] == true ? ", with only hashes of the outputs" : "")});
  return title(info) + "\n" + facts.text("  ") + bindings_text(info["bindings"]) +
         constants_text("Specialization constants", "id", info["spec_constants"]) +
         constants_text("Push constants", "offset", info["push_constants"]) + note_lines(info);
}

}  // namespace

std::string info_text(const Json& result) {
  if (!result.contains("captures")) return one_info(result);
  Table table({"capture", "shader", "groups", ">on disk"});
  std::string errors;
  for (const Json& info : result["captures"]) {
    if (info.contains("error"))
      errors += plain(info["error"]["message"]) + "\n";
    else
      table.add({info["path"], info["shader"], grid(info["groups"]),
                 size_text(info["size_on_disk_bytes"])});
  }
  return table.text() + errors;
}

}  // namespace vkr::report
