#include "replay/commands/create.h"

#include <algorithm>

#include "replay/application/captures/derived_capture.h"
#include "replay/application/create/kept_source.h"
#include "replay/check/output/check_captures.h"
#include "replay/source/constants.h"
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

struct CreatedShader {
  Shader shader;
  std::optional<EditableSource> base_source;  // That of the capture to start from.
};

// Writes the dispatch with its inputs, and with no outputs yet.
CreatedShader write_inputs(const CreateRequest& request, CaptureStore& store,
                           const Path& destination, Notes& notes) {
  const Path scratch = destination.parent_path();
  const bool is_new = request.from.empty();
  if (!is_new && store.open(request.from).is_set)
    throw Error::bad_input("{} is a set; name one capture of it", request.from.string());
  const CaptureFolder base =
      is_new ? empty_dispatch(scratch) : CaptureFolder(store.open(request.from).captures[0]);
  DerivedCapture derived(base, scratch);
  CreatedShader made{is_new
                         ? new_shader(base, request.variant, request.replay, scratch, notes)
                         : VariantMaker(base, request.replay.compiler).make(request.variant, true)};
  if (has_source(base)) made.base_source = load_source(base);
  derived.set_shader(made.shader);
  if (is_new)
    add_bindings(derived, made.shader, request.bindings, notes);
  else
    replace_inputs(derived, made.shader, request.bindings, notes);
  Capture& capture = derived.capture();
  for (Region& region : capture.regions) region.after = region.before;
  if (is_new || !request.name.empty())
    capture.name = request.name.empty() ? request.variant.code.file.stem().string() : request.name;
  capture.created = true;
  capture.in_application.reset();
  capture.notes = {strf(
      "`vkreplay create` made this capture, so no application vouches for its output, which is {}",
      request.bindings.expected.empty()
          ? "what its own shader gave"
          : "what --expect said, and otherwise what its own shader gave")};
  if (capture.trimmed)
    capture.notes.emplace_back(
        "it was made from a trimmed capture, so bytes that the first dispatch did not read are "
        "missing");
  derived.publish(destination);
  return made;
}

}  // namespace

CaptureResult create(const CreateRequest& request, CaptureStore& store) {
  const Path output = absolute_path(request.output);
  if (!is_vacant(output))
    throw Error::bad_input("{} already exists; name another folder", request.output.string());
  make_folders(output.parent_path());
  const ScratchFolder scratch(output.parent_path());
  CaptureResult result;
  const auto [shader, base_source] =
      write_inputs(request, store, scratch.path() / "inputs", result.notes);
  write_with_replayed_outputs(CaptureFolder(scratch.path() / "inputs"), request.replay,
                              scratch.path() / "replayed");
  const CaptureFolder replayed(scratch.path() / "replayed");
  DerivedCapture derived(replayed, scratch.path());
  replace_outputs(derived, shader, request.bindings, result.notes);
  const Path staged = scratch.path() / "capture";
  derived.publish(staged);
  keep_source(CaptureFolder(staged), shader, request.variant, base_source ? &*base_source : nullptr,
              request.replay.compiler, result.notes);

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
