#include "replay/find/export/held_data.h"

#include "replay/find/export/reduce.h"
#include "replay/store/archive.h"

namespace vkr {
namespace {

constexpr const char* kHeldConstants =
    "push constants, specialization constants and inline uniform blocks, as the application set "
    "them";
constexpr const char* kHeldShaders = "the SPIR-V, with any names, paths and source that it embeds";
constexpr const char* kHeldNames =
    "of the program, its pipelines and bindings, the device and the driver, with the variables "
    "that "
    "configure the driver; none of the program's arguments";

// Such as "set 0 binding 1: 12 B".
std::string remaining_inputs_text(const CaptureFolder& reduced) {
  constexpr size_t kMaxNamed = 16;
  std::vector<std::string> parts;
  for (const View& view : reduced.capture().views)
    if (const uint64_t size_bytes =
            view.region ? nonzero_input_bytes(reduced, *view.region, view.range) : 0)
      parts.push_back(strf("{}: {}{}", binding_text(view.set, view.binding, view.element),
                           size_text(size_bytes), is_kept_whole(view) ? ", not reduced" : ""));
  if (const size_t count = parts.size(); count > kMaxNamed) {
    parts.resize(kMaxNamed);
    parts.push_back(strf("and {} more", count - kMaxNamed));
  }
  return parts.empty() ? "" : strf(" ({})", join(parts, "; "));
}

}  // namespace

std::vector<HeldData> data_in_pack(const Path& root, const std::vector<Path>& captures) {
  std::map<HeldData::Kind, uint64_t> sizes;
  size_t trimmed = 0;
  size_t hashed = 0;
  std::set<Path> own_files;
  for (const Path& path : captures) {
    const CaptureFolder folder(path);
    const Capture& capture = folder.stored();
    trimmed += capture.trimmed ? 1 : 0;
    hashed += capture.outputs_hashed ? 1 : 0;
    for (const Region& region : capture.regions) {
      sizes[HeldData::kInputs] += bytes_in(region.before).size_bytes();
      if (!capture.outputs_hashed && capture.steps.empty())
        sizes[HeldData::kOutputs] += bytes_in(region.changes()).size_bytes();
    }
    for (const Step& step : capture.steps) {
      for (const QueueCommand& command : step.commands)
        sizes[HeldData::kInputs] += bytes_in(command.data).size_bytes();
      for (const auto& [region, output] : step.outputs)
        if (!capture.outputs_hashed) sizes[HeldData::kOutputs] += bytes_in(output).size_bytes();
    }
    own_files.insert({folder.root() / "capture.json", folder.root() / "shader.spv"});
    for (const auto& [blob, size_bytes] : blobs_of(capture))
      own_files.insert(folder.root() / blob_path(blob));
  }
  std::vector<std::string> others;
  for (const Path& relative : paths_to_pack(root)) {
    const Path file = root / relative;
    if (!fs::is_regular_file(file) || own_files.contains(file)) continue;
    const auto lies_in = [&](const char* folder) {
      return std::ranges::count(relative, folder) > 0;
    };
    const HeldData::Kind kind = lies_in("source")    ? HeldData::kSource
                                : lies_in("history") ? HeldData::kHistory
                                                     : HeldData::kOtherFiles;
    sizes[kind] += fs::file_size(file);
    if (kind == HeldData::kOtherFiles) others.push_back(relative.string());
  }
  std::vector<HeldData> held{
      {HeldData::kInputs, sizes[HeldData::kInputs],
       trimmed == captures.size()
           ? "the application's data that the dispatches read, such as a model's weights or a "
             "user's input"
           : "all of the application's data in the buffers and images that the dispatches use, "
             "such as a "
             "model's weights or a user's input; `vkreplay trim` drops what they do not read"},
      {HeldData::kOutputs, sizes[HeldData::kOutputs],
       hashed == captures.size() ? "only hashes of what the dispatches wrote"
                                 : "what the dispatches wrote"},
      {HeldData::kConstants, {}, kHeldConstants},
      {HeldData::kShaders, {}, kHeldShaders},
      {HeldData::kNames, {}, kHeldNames}};
  constexpr size_t kMaxNamed = 8;
  if (others.size() > kMaxNamed) {
    others[kMaxNamed] = strf("and {} more", others.size() - kMaxNamed);
    others.resize(kMaxNamed + 1);
  }
  for (const auto& [kind, description] : std::map<HeldData::Kind, std::string>{
           {HeldData::kSource, "the shaders' source, with your edits"},
           {HeldData::kHistory, "the results and the edits of earlier runs"},
           {HeldData::kOtherFiles, join(others, ", ")}})
    if (sizes.contains(kind)) held.push_back({kind, sizes[kind], description});
  return held;
}

std::vector<HeldData> data_in_reproducer(const CaptureFolder& exported, const Path& reproducer,
                                         const std::optional<Reduction>& reduction) {
  const std::string inputs =
      reduction
          ? strf(
                "input.bin still has {} of the application's data that are not zero, unchanged{}. "
                "The reduction leaves what the failure needs, what it had no time to try, and all "
                "uniform buffers and buffers that hold device addresses",
                size_text(reduction->input_bytes), remaining_inputs_text(exported))
          : "input.bin has the application's data, which may be private, such as a model's weights "
            "or a "
            "user's input; --reduce zeroes much of what a failure does not need";
  return {{HeldData::kInputs, fs::file_size(reproducer / "input.bin"), inputs},
          {HeldData::kOutputs, fs::file_size(reproducer / "expected.bin"),
           exported.capture().lost_device ? "expected.bin is empty"
                                          : "expected.bin has what is computed from those inputs"},
          {HeldData::kConstants, {}, kHeldConstants},
          {HeldData::kShaders, {}, kHeldShaders},
          {HeldData::kNames, {}, kHeldNames}};
}

std::vector<std::string> held_data_lines(const std::vector<HeldData>& held) {
  std::vector<std::string> lines;
  lines.reserve(held.size());
  for (const HeldData& one : held)
    lines.push_back(strf("{}{}: {}", name_of(one.kind),
                         one.size_bytes ? strf(" ({})", size_text(*one.size_bytes)) : "",
                         one.description));
  return lines;
}

}  // namespace vkr
