#include "replay/application/dispatch_checks.h"

#include <algorithm>
#include <deque>

#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/source/fit.h"

namespace vkr {
namespace {

// This bounds the staging memory and the disk space that one run of the application needs.
constexpr size_t kMaxCapturesPerRun = 32;

}  // namespace

Shader shader_under_rule(const RuledVariant& variant, const Capture& capture, Shader shader) {
  const ReplaceRule& rule = variant.rule.rule;
  const std::optional<Groups> groups =
      rule.grid_for(shader.groups, capture.indirect, shader.push_constants);
  if (!groups || !rule.matches_pipeline(capture.pipeline))
    throw Error::could_not("its occurrence {} had other constants when the application ran again",
                           capture.occurrence);
  shader.label = variant.label;
  if (variant.rule.code) shader.spirv = *variant.rule.code;
  shader.state = rule.state_for(capture.pipeline, shader.groups, shader.push_constants);
  shader.groups = *groups;
  shader.push_constants = rule.then.push_constants.value_or(shader.push_constants);
  shader.rewriting.steps = variant.rewrites;
  if (shader.is_rewritten() && rule.when.push_constants)
    shader.rewriting.push_mask =
        rule.push_mask.empty() ? Bytes(rule.when.push_constants->size(), 0xFF) : rule.push_mask;
  shader.read_interface();
  return shader;
}

void visit_dispatches(const std::vector<SampledDispatch>& wanted, CaptureRunOptions run,
                      const Path& scratch_parent, const DispatchVisitor& visitor) {
  // A server takes long to start.
  const size_t per_run = kMaxCapturesPerRun * (run.lifetime.has_load() ? 2 : 1);
  for (size_t first = 0; first < wanted.size(); first += per_run) {
    const size_t end = std::min(first + per_run, wanted.size());
    run.picks.clear();
    for (size_t i = first; i < end; ++i)
      run.picks.push_back({occurrence_key(wanted[i].shape), wanted[i].occurrence});
    const ScratchFolder scratch =
        scratch_parent.empty() ? ScratchFolder() : ScratchFolder(absolute_path(scratch_parent));
    make_folders(scratch.path() / "new");
    const PickedCaptures picked = capture_picks(run, scratch.path() / "new");
    const std::deque<CaptureFolder> folders(picked.paths.begin(), picked.paths.end());
    for (size_t i = first; i < end; ++i) {
      const SampledDispatch& dispatch = wanted[i];
      const auto folder = std::ranges::find(folders, dispatch, [](const CaptureFolder& one) {
        return SampledDispatch{shape_key(one.capture()), one.capture().occurrence};
      });
      try {
        if (folder == folders.end())
          throw Error(kCouldNot, why_not_captured(picked.ran, dispatch.shape, dispatch.occurrence));
        process::progress(strf("checking on occurrence {} of {}", dispatch.occurrence,
                               display_name(folder->capture())));
        if (!visitor.captured(i, *folder)) return;
      } catch (const Error& error) {
        os::throw_if_interrupted();
        if (!process::gpu_loss({.driver = run.driver}).empty()) throw;
        visitor.failed(i, error.what());
      }
    }
  }
}

Comparison check_rules_on(const CaptureFolder& folder, const std::vector<RuledVariant>& variants,
                          const ComparisonOptions& options, const spirv::Names& names) {
  Shader captured = captured_shader(folder);
  if (!names.empty()) {
    captured.names = names;
    captured.read_interface();
  }
  std::vector<Shader> shaders;
  for (const RuledVariant& variant : variants)
    shaders.push_back(shader_under_rule(variant, folder.capture(), captured));
  return check_shaders(folder, captured, shaders, options);
}

}  // namespace vkr
