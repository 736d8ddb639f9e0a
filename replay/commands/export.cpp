#include "replay/commands/export.h"

#include "replay/check/output/check_captures.h"
#include "replay/check/output/rounding.h"
#include "replay/find/export/exported_findings.h"
#include "replay/find/export/held_data.h"
#include "replay/find/export/program_writer.h"
#include "replay/find/export/readme.h"
#include "replay/find/verdicts.h"
#include "replay/source/fit.h"
#include "replay/store/each_capture.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/replay_facts.h"
#include "replay/worker/subgroup_size.h"

namespace vkr::commands {
namespace {

// The answer is a value for --device.
struct ChooseDevice {
  CaptureFolder folder;
  std::string device;

  std::string run() const {
    const Capture& capture = folder.capture();
    return strf("{}", start_instance(capture.application)->choose(device, capture.device).index);
  }
};

struct WriteReproducer {
  CaptureFolder folder;
  ReplayOptions replay;
  std::optional<double> nmse;
  Path destination;

  DeviceName run() const {
    const Shader shader = captured_shader(folder);
    Replayer replayer(folder, replay, {&shader});
    if (const std::string mismatch = replayer.replay_device().subgroup_mismatch(shader);
        has_created_subgroup_size(folder.capture()) && !mismatch.empty())
      throw Error::could_not("a reproducer does not emulate subgroups: {}; export it on a GPU",
                             mismatch);
    write_program(replayer, shader, nmse, destination);
    return device_name(replayer.device().physical());
  }
};

// A replay that crashes or hangs is what the report is about, and no error.
OutputCheck seen_on_device(const CaptureFolder& folder, const ExportRequest& request,
                           const CheckOptions& check) {
  if (folder.capture().lost_device)
    return OutputCheck::not_checked("The device was lost, or the dispatch did not end.");
  try {
    return process::ask(request.replay.isolation, CheckCapture{folder, request.replay, check})
        .check;
  } catch (const Error& error) {
    os::throw_if_interrupted();
    if (error.status() == kBadInput) throw;
    return OutputCheck::not_checked(error.what());
  }
}

// `sanitize` takes one dispatch, so each step of a sequence is checked by itself.
ExportedFindings findings_in_steps(const std::vector<Path>& steps, const ReplayOptions& replay) {
  ExportedFindings all;
  for (const Path& path : steps) {
    const CaptureFolder step(path);
    const std::string prefix =
        steps.size() > 1 ? strf("in {}, ", display_name(step.capture())) : "";
    ExportedFindings found = sanitize_for_export(step, step, replay);
    for (ReportedFinding& finding : found.findings) {
      finding.message.insert(0, prefix);
      all.findings.push_back(std::move(finding));
    }
    for (const std::string& what : found.not_checked) all.not_checked.push_back(prefix + what);
  }
  return all;
}

}  // namespace

ExportResult export_capture(ExportRequest request, CaptureStore& store) {
  const CaptureSet set = store.open(request.path);
  if (set.captures.size() > 1)
    throw Error::bad_input("{} is a set; name one capture of it, such as {}", request.path.string(),
                           set.captures[0].string());
  const measure::Tolerance& tolerance = request.check.tolerance;
  const CaptureFolder given(set.captures[0]);
  const bool has_reference = request.reduces || !request.reference.empty();
  if (given.capture().outputs_hashed && !has_reference)
    throw Error::bad_input("{} keeps only hashes of its outputs; --reference gives it outputs",
                           request.path.string());
  if (request.reduces && !given.passes().empty())
    throw Error::bad_input(
        "--reduce shrinks one dispatch, and {} has {}. Leave it out to export them together, as a "
        "hazard needs, or choose one with --steps N",
        request.path.string(), given.steps().size());
  if (!given.capture().ran)
    throw Error::could_not("{} was captured under a driver that runs nothing, so it has no inputs",
                           request.path.string());
  const Path output = absolute_path(request.output);
  if (!is_vacant(output))
    throw Error::bad_input("{} already exists; name another folder", request.output.string());
  make_folders(output.parent_path());
  const ScratchFolder scratch(output.parent_path());

  // A capture with the outputs of a reference names that device, so the one to test is chosen
  // first.
  if (has_reference)
    request.replay.device =
        process::ask(request.replay.isolation, ChooseDevice{given, request.replay.device});
  ExportResult result{{}, identity_of(given), request.output.string()};
  ReducedCapture reduced{.path = scratch.path() / "reference"};
  if (request.reduces) {
    reduced = reduce_capture(given, request, scratch.path());
    result.reduction = reduced.reduction;
  } else if (has_reference) {
    write_with_reference_outputs(given, request, reduced.path);
  }
  const CaptureFolder folder = has_reference ? CaptureFolder(reduced.path) : given;
  const Shader shader = captured_shader(folder);
  CheckOptions check = request.check;
  if (!tolerance.nmse && has_reference && reduced.reduction.failure == FaultKind::kDiffers)
    check.tolerance.nmse = rounding_nmse(
        shader, device_name(folder.capture().device) == device_name(given.capture().device));

  const Path staged = scratch.path() / "reproducer";
  make_folders(staged);
  // This runs no shader, so it is safe even after the reduction has lost the GPU.
  process::Isolation isolation = request.replay.isolation;
  isolation.runs_after_gpu_loss = true;
  result.device = process::ask(
      isolation, WriteReproducer{folder, request.replay, check.tolerance.nmse, staged});
  result.seen = seen_on_device(folder, request, check);
  if (!request.skips_sanitize) {
    if (folder.capture().lost_device)
      result.sanitize = {.not_checked = {"the shader, since the dispatch crashes or does not end"}};
    else if (request.reduces)
      result.sanitize = sanitize_for_export(folder, given, request.replay);
    else
      result.sanitize =
          findings_in_steps(store.open_each_step(request.path).captures, request.replay);
  }
  result.holds = data_in_reproducer(folder, staged, result.reduction);
  write_file(staged / "README.md", bytes_of(readme_text(given.capture(), folder.capture(), result,
                                                        reduced.reason, check.tolerance.nmse)));
  for (const fs::directory_entry& entry : fs::directory_iterator(staged))
    result.size_bytes += entry.file_size();
  result.notes.add(given.capture().notes);
  if (!move_if_vacant(staged, output))
    throw Error::could_not("{} was made by something else in the meantime",
                           request.output.string());
  return result;
}

}  // namespace vkr::commands
