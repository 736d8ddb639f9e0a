#include "replay/commands/create.h"

#include <algorithm>

#include "common/vulkan/descriptor_types.h"
#include "common/vulkan/tables.h"
#include "replay/application/captures/derived_capture.h"
#include "replay/check/output/check_captures.h"
#include "replay/inspect/values/buffer_source.h"
#include "replay/source/constants.h"
#include "replay/source/fit.h"
#include "replay/spirv/entry_point.h"
#include "replay/spirv/tools.h"
#include "replay/store/each_capture.h"
#include "replay/worker/protocol/ask.h"

namespace vkr::commands {
namespace {

// A dispatch that does nothing. The user's shader is built as a variant of it.
CaptureFolder empty_dispatch(const Path& scratch) {
  constexpr uint32_t kSpirvOfVulkan12 = 0x10500;
  Words spirv = spirv::assemble(
      "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %1 \"main\"\n"
      "OpExecutionMode %1 LocalSize 1 1 1\n%2 = OpTypeVoid\n%3 = OpTypeFunction %2\n"
      "%1 = OpFunction %2 None %3\n%4 = OpLabel\nOpReturn\nOpFunctionEnd\n",
      kSpirvOfVulkan12, "the empty shader");
  Capture capture;
  capture.groups = {1, 1, 1};
  capture.application = {.program = "vkreplay create", .api_version = VK_API_VERSION_1_3};
  return {scratch, std::move(capture), std::move(spirv)};
}

Shader new_shader(const CaptureFolder& base, VariantSpec spec, const ReplayOptions& replay,
                  const Path& scratch, Notes& notes) {
  if (spec.code.source != VariantCode::kSpirv && spec.code.source != VariantCode::kGlsl)
    throw Error::bad_input("give a shader with --spirv or --glsl, or a capture to start from");
  if (!spec.settings.groups)
    throw Error::bad_input("give the workgroup counts with --groups X,Y,Z");
  if (spec.code.source == VariantCode::kSpirv) {
    const Words words = spirv::words_from(bytes_of(read_file(spec.code.file, kMaxShaderBytes)),
                                          spec.code.file.string());
    const Words renamed =
        spirv::with_entry_point(spirv::Module(words, spec.code.file.string()), "main");
    if (renamed != words)
      write_file(spec.code.file = scratch / spec.code.file.filename(), bytes_of(renamed));
  }
  Shader shader = VariantMaker(base, replay.compiler).make_unbound(spec, true);
  shader.push_constants.resize(std::max<uint64_t>(
      shader.push_constants.size(),
      (std::min<uint64_t>(shader.interface.push_bytes, kMaxPushBytes) + 3) / 4 * 4));
  if (spec.settings.pushes.size() < shader.interface.push_constants.size())
    notes.add("the push constants that --push does not give are 0");
  return shader;
}

const View& view_for(const Capture& capture, const Shader& shader, const Assignment& given,
                     const char* option) {
  const std::vector<View> named = views_named(capture, shader.interface, given.name);
  if (named.size() != 1 || !named[0].region)
    throw Error::bad_input(
        "{} {}: that is not one buffer or image that the shader uses; give BINDING, SET.BINDING or "
        "its name",
        option, given.name);
  return *std::ranges::find_if(capture.views, [&](const View& view) {
    return std::tie(view.set, view.binding, view.element) ==
           std::tie(named[0].set, named[0].binding, named[0].element);
  });
}

Bytes bytes_for(const Shader& shader, const View& view, const Assignment& given) {
  const Format* format = find_format(view.format);
  const spirv::Resource* resource = shader.interface.find(view.set, view.binding);
  Bytes bytes = read_buffer_source(given.value,
                                   format != nullptr     ? format->component
                                   : resource != nullptr ? resource->element
                                                         : Scalar::kUnknown,
                                   uint64_t{view.set} << 32 | view.binding);
  if (bytes.empty()) throw Error::bad_input("{} is empty, and a binding cannot be", given.value);
  return bytes;
}

// Gives each buffer of the shader a region of its own.
void add_buffers(DerivedCapture& derived, const Shader& shader,
                 const std::vector<Assignment>& buffers) {
  Capture& capture = derived.capture();
  for (const spirv::Resource& resource : shader.interface.resources) {
    const View view{resource.set, resource.binding, 0, resource.type, capture.regions.size()};
    const bool is_given = std::ranges::any_of(buffers, [&](const Assignment& given) {
      return !views_named({.views = {view}}, shader.interface, given.name).empty();
    });
    if (!resource.access.used && !is_given) continue;
    const std::string where = resource.set == kAddressedSet
                                  ? "device addresses"
                                  : shader.describe_binding(resource.set, resource.binding);
    if (resource.set >= kMaxSets || resource.kind == spirv::Resource::kOther || resource.count != 1)
      throw Error::bad_input(
          "the shader uses {}, and `create` binds only single storage and uniform buffers; start "
          "from a capture of it instead",
          where);
    if (!is_given)
      throw Error::bad_input(
          "the shader uses {}; give it contents, as in --buffer {}.{}=zeros:4096", where,
          resource.set, resource.binding);
    capture.set_layouts.resize(resource.set + 1);
    capture.set_layouts.back().bindings.push_back({resource.binding, resource.type, 1});
    capture.views.push_back(view);
    capture.regions.push_back({.memory_properties = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                               .buffer_usage = resource.kind == spirv::Resource::kUniformBuffer
                                                   ? VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
                                                   : VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
  }
  for (const Assignment& given : buffers) {
    View& view = capture.views[*view_for(capture, shader, given, "--buffer").region];
    if (view.range.size() > 0)
      throw Error::bad_input("--buffer {}: that binding is given twice", given.name);
    const Bytes bytes = bytes_for(shader, view, given);
    view.range.end = capture.regions[*view.region].size_bytes = bytes.size();
    derived.set(*view.region, &Region::before, 0, bytes);
  }
}

void replace_contents(DerivedCapture& derived, const Shader& shader,
                      const std::vector<Assignment>& all, std::vector<Extent> Region::*contents,
                      Notes& notes) {
  const char* option = contents == &Region::before ? "--buffer" : "--expect";
  for (const Assignment& given : all) {
    const View& view = view_for(derived.capture(), shader, given, option);
    const Bytes bytes = bytes_for(shader, view, given);
    if (bytes.size() > view.range.size())
      throw Error::bad_input("{} {}: {} has {} bytes, and the binding has {}", option, given.name,
                             given.value, bytes.size(), view.range.size());
    if (bytes.size() < view.range.size())
      notes.add(strf("{} {} gives only the first {} of the binding's {} bytes", option, given.name,
                     bytes.size(), view.range.size()));
    derived.set(*view.region, contents, view.range.begin, bytes);
  }
}

// Writes the dispatch with its inputs, and with no outputs yet. Returns its shader.
Shader write_inputs(const CreateRequest& request, CaptureStore& store, const Path& destination,
                    Notes& notes) {
  const Path scratch = destination.parent_path();
  const bool is_new = request.from.empty();
  if (!is_new && store.open(request.from).is_set)
    throw Error::bad_input("{} is a set; name one capture of it", request.from.string());
  const CaptureFolder base =
      is_new ? empty_dispatch(scratch) : CaptureFolder(store.open(request.from).captures[0]);
  DerivedCapture derived(base, scratch);
  Shader shader = is_new ? new_shader(base, request.variant, request.replay, scratch, notes)
                         : VariantMaker(base, request.replay.compiler).make(request.variant);
  derived.set_shader(shader);
  if (is_new)
    add_buffers(derived, shader, request.buffers);
  else
    replace_contents(derived, shader, request.buffers, &Region::before, notes);
  Capture& capture = derived.capture();
  for (Region& region : capture.regions) region.after = region.before;
  if (is_new || !request.name.empty())
    capture.name = request.name.empty() ? request.variant.code.file.stem().string() : request.name;
  capture.created = true;
  capture.in_application.reset();
  capture.notes = {strf(
      "`vkreplay create` made this capture, so no application vouches for its output, which is {}",
      request.expected.empty() ? "what its own shader gave"
                               : "what --expect said, and otherwise what its own shader gave")};
  if (capture.trimmed)
    capture.notes.emplace_back(
        "it was made from a trimmed capture, so bytes that the first dispatch did not read are "
        "missing");
  derived.publish(destination);
  return shader;
}

}  // namespace

CaptureResult create(const CreateRequest& request, CaptureStore& store) {
  const Path output = absolute_path(request.output);
  if (!is_vacant(output))
    throw Error::bad_input("{} already exists; name another folder", request.output.string());
  make_folders(output.parent_path());
  const ScratchFolder scratch(output.parent_path());
  CaptureResult result;
  const Shader shader = write_inputs(request, store, scratch.path() / "inputs", result.notes);
  write_with_replayed_outputs(CaptureFolder(scratch.path() / "inputs"), request.replay,
                              scratch.path() / "replayed");
  const CaptureFolder replayed(scratch.path() / "replayed");
  DerivedCapture derived(replayed, scratch.path());
  replace_contents(derived, shader, request.expected, &Region::after, result.notes);
  const Path staged = scratch.path() / "capture";
  derived.publish(staged);

  CheckedCapture checked = check_each({staged}, [&](size_t, const CaptureFolder& folder) {
    return process::try_to_ask(request.replay.isolation,
                               CheckCapture{folder, request.replay, request.check});
  })[0];
  if (checked.error) throw Error(checked.error->status, checked.error->message);
  // The capture is kept even if the shader is wrong, because it is the test for the next one.
  if (checked.check.verdict == OutputVerdict::kDiffers) result.raise(kDiffers);
  checked.capture.path = result.output = request.output.string();
  checked.notes.add(replayed.capture().notes);
  result.captures.push_back(
      {{checked, replayed.capture().trimmed, false, CaptureFolder(staged).size_on_disk_bytes()}});
  if (!move_if_vacant(staged, output))
    throw Error::could_not("{} was made by something else in the meantime",
                           request.output.string());
  return result;
}

}  // namespace vkr::commands
