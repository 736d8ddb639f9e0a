#include "replay/inspect/stats/inputs.h"

#include <algorithm>
#include <functional>

#include "replay/source/constants.h"
#include "replay/store/set_variants.h"

namespace vkr {
namespace {

std::string first_entry_point(const Words& words, const Path& file) {
  const spirv::Module module(words, file.string());
  for (const spirv::Instruction& instruction : module.instructions())
    if (instruction.op() == spv::OpEntryPoint && instruction[1] == spv::ExecutionModelGLCompute)
      return instruction.string(3);
  throw Error::bad_input("{} has no compute shader", file.string());
}

void load_file(StatsInput& input, const std::vector<VariantSpec>& variants) {
  Shader shader{"as it is", spirv::words_from(bytes_of(read_file(input.path, kMaxShaderBytes)),
                                              input.path.string())};
  shader.state.entry_point = first_entry_point(shader.spirv, input.path);
  shader.groups = {1, 1, 1};
  shader.read_interface();
  shader.push_constants.resize(
      (std::min<uint64_t>(shader.interface.push_bytes, kMaxPushBytes) + 3) / 4 * 4);
  Capture& capture = input.capture;
  capture = {{input.path.stem(), short_hash(bytes_of(shader.spirv)), shader.groups}};
  for (const spirv::Resource& resource : shader.interface.resources) {
    if (resource.set == kAddressedSet) continue;
    if (resource.set >= kMaxSets || resource.count > kMaxDescriptors)
      throw Error::bad_input("{} declares {} past our limits", input.path.string(),
                             binding_text(resource.set, resource.binding));
    capture.set_layouts.resize(std::max<size_t>(capture.set_layouts.size(), resource.set + 1));
    capture.set_layouts[resource.set].bindings.push_back(
        {resource.binding, resource.type, std::max<uint32_t>(resource.count, 1)});
  }
  input.shaders = {shader};
  for (const VariantSpec& variant : variants) {
    if (variant.code.source != VariantCode::kCaptured || !variant.code.defines.empty())
      throw Error::bad_input(
          "{} is not a capture, so a variant can only set constants or rewrite it; compare two "
          "files with "
          "--baseline",
          input.path.string());
    Shader changed = shader;
    apply_settings(changed, variant);
    input.shaders.push_back(with_rewrites(changed, variant.rewrites, {}));
  }
}

void load_capture(StatsInput& input, const std::vector<VariantSpec>& variants,
                  const SetVariants& set) {
  const CaptureFolder folder(input.path);
  input.capture = folder.capture();
  const auto maker = set.maker_for(folder);
  input.shaders = {maker->captured()};
  for (const VariantSpec& variant : variants) input.shaders.push_back(maker->make(variant));
}

struct Contents {
  std::set<Path> files;  // Of SPIR-V, at any depth.
  bool has_captures = false;
};

Contents look_into(const Path& path) {
  if (is_capture(path)) return {{}, true};
  if (path.extension() == ".spv" && !fs::is_directory(path)) return {{path}};
  Contents contents;
  std::error_code ignored;
  for (auto entry = fs::recursive_directory_iterator(path, ignored); entry != fs::end(entry);
       ++entry) {
    const bool hidden = entry->path().filename().string().starts_with('.');
    const bool captured = !hidden && (is_capture(*entry) || entry->path().extension() == ".vkr");
    contents.has_captures = contents.has_captures || captured;
    if (hidden || captured)
      entry.disable_recursion_pending();
    else if (entry->path().extension() == ".spv" && !entry->is_directory())
      contents.files.insert(*entry);
  }
  return contents;
}

}  // namespace

StatsInputs load_stats_inputs(CaptureStore& store, const Path& given,
                              const std::vector<VariantSpec>& variants, const Selector& selector,
                              const ReplayOptions& replay) {
  const Path path = store.resolve(given);
  Contents contents = look_into(path);
  StatsInputs inputs{is_capture(path) || contents.files.contains(path)};
  const auto add = [&](const Path& one, const std::function<void(StatsInput&)>& load) {
    StatsInput& input = inputs.list.emplace_back(
        StatsInput{one, inputs.is_one ? "" : one.lexically_relative(path)});
    try {
      load(input);
    } catch (const Error& error) {
      if (inputs.is_one) throw;
      input.shaders.clear();
      input.error = error;
    }
  };
  const bool selects = !selector.name.empty() || !selector.shader.empty();
  if (contents.has_captures || contents.files.empty()) {
    const SetVariants set(store.open_each_step(given), variants, selector, replay);
    for (const Path& one : set.captures().captures)
      add(one, [&](StatsInput& input) { load_capture(input, variants, set); });
    inputs.notes = set.notes();
    // Beside captures, such a file is likely the variant itself.
    if (selects || !variants.empty()) contents.files.clear();
  } else if (selects) {
    throw Error::bad_input("--name and --shader choose among captures, and {} has none",
                           path.string());
  }
  for (const Path& file : contents.files)
    add(file, [&](StatsInput& input) { load_file(input, variants); });
  return inputs;
}

}  // namespace vkr
