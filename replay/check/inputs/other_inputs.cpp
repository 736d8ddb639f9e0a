#include "replay/check/inputs/other_inputs.h"

#include <algorithm>

#include "common/os/signals.h"
#include "replay/check/inputs/other_inputs_run.h"
#include "replay/worker/protocol/ask.h"

namespace vkr {
namespace {

// Sends requests until all inputs are done. Each failure rules out an input or a variant's
// run on it, so this ends.
void run_on_other_inputs(const CaptureFolder& folder, const Shader& captured,
                         const std::vector<const Shader*>& variants,
                         const OtherInputsOptions& options, InputsProgress& progress) {
  const ReplayOptions& replay = options.replay;
  CompareOnOtherInputs request{folder, captured, {}, options};
  for (const Shader* variant : variants) request.variants.push_back(*variant);
  while (!progress.finished) {
    progress.input_id.clear();
    progress.running_variant.reset();
    request.progress = progress;
    const auto [answers, failure] = process::try_to_ask(replay.isolation, request);
    if (!answers.empty()) progress = answers.back();
    if (!failure || progress.finished) return;
    if (progress.input_id.empty()) throw Error(failure->status, failure->message);
    if (!process::gpu_loss(replay.isolation).empty())
      throw Error::could_not("while {} ran with --input {}, {}. --quick leaves these checks out",
                             progress.running_variant ? variants[*progress.running_variant]->label
                                                      : "the captured shader",
                             progress.input_id, failure->message);
    if (progress.is_making_guard && progress.guard_failure.empty()) {
      progress.guard_failure = failure->message;
      continue;
    }
    if (progress.running_variant) {
      progress.variants[*progress.running_variant].crash = failure->message;
      continue;
    }
    progress.note(strf("the input {} was dropped, because the captured shader failed on it: {}",
                       progress.input_id, failure->message));
    for (VariantOnInputs& variant : progress.variants) variant.crash.clear();
    ++progress.input;
  }
}

// Uniform buffers and push constants are not data.
bool reads_data(const Shader& shader) {
  return std::ranges::any_of(shaders_of(shader), [](const Shader* one) {
    return std::ranges::any_of(one->interface.resources, [](const spirv::Resource& resource) {
      return resource.access.read && resource.kind != spirv::Resource::kUniformBuffer;
    });
  });
}

// `failure` says why the inputs did not all run, or is empty.
OtherInputsResult result_on_inputs(const Shader& captured, const Shader& shader,
                                   const VariantOnInputs& variant, const InputsProgress& progress,
                                   const std::string& failure) {
  OtherInputsResult result{variant.findings, variant.compared, progress.notes, failure};
  const bool has_input =
      captured.interface.push_bytes > 0 ||
      std::ranges::any_of(captured.interface.resources,
                          [](const spirv::Resource& resource) { return resource.access.read; });
  if (failure.empty() && !has_input && variant.compared == 0)
    result.not_applicable = "the captured shader reads no input";
  else if (failure.empty() &&
           (variant.compared == 0 || (reads_data(captured) && !variant.has_other_input)))
    // Rewrites do not rest on this check, and their guard may admit no other input.
    (shader.is_rewritten() && is_same_dispatch(shader.before_rewrites(), captured)
         ? result.not_applicable
         : result.failure) = "no other input could be derived from this capture";

  if (!captured.passes.empty())
    result.edit_not_applicable = "it takes the place of steps, so there is no edit to locate";
  else if (captured.spirv == shader.spirv)
    result.edit_not_applicable = "it has the captured code";
  else if (shader.is_rewritten() && (captured.spirv == shader.before_rewrites().spirv ||
                                     shader.before_rewrites().is_rewritten()))
    result.edit_not_applicable = "its code is rewritten, and not edited";
  else if (!variant.findings.empty())
    result.edit_not_applicable = "it already differs on another input";
  result.unreached_edit = variant.unreached_edit;
  result.is_edit_a_deletion = variant.is_edit_a_deletion;
  if (!variant.has_reached_edit)
    result.edit_failure = failure.empty() ? variant.edit_failure : failure;
  return result;
}

}  // namespace

std::vector<OtherInputsResult> check_other_inputs(const CaptureFolder& folder,
                                                  const Shader& captured,
                                                  const std::vector<const Shader*>& variants,
                                                  const OtherInputsOptions& options) {
  if (!options.replay.input.empty()) {
    const std::string why = "no further inputs were tried, because --input names one";
    return {variants.size(), {.notes = {why}, .not_applicable = why, .edit_not_applicable = why}};
  }
  InputsProgress progress;
  progress.variants.resize(variants.size());
  std::string failure;
  try {
    run_on_other_inputs(folder, captured, variants, options, progress);
  } catch (const Error& error) {
    os::throw_if_interrupted();
    failure = strf("the check on other inputs could not be completed: {}", error.what());
  }
  std::vector<OtherInputsResult> results;
  for (size_t i = 0; i < variants.size(); ++i)
    results.push_back(
        result_on_inputs(captured, *variants[i], progress.variants[i], progress, failure));
  return results;
}

}  // namespace vkr
