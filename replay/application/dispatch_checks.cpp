#include "replay/application/dispatch_checks.h"

#include <algorithm>
#include <deque>

#include "common/os/signals.h"
#include "replay/process/progress.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/overlap.h"

namespace vkr {
namespace {

// This bounds the staging memory and the disk space that one run of the application needs.
constexpr size_t kMaxCapturesPerRun = 32;

bool visit(size_t index, const CaptureFolder& folder, const std::string& driver,
           const DispatchVisitor& visitor) try {
  process::progress(strf("checking on occurrence {} of {}", folder.capture().occurrence,
                         display_name(folder.capture())));
  return visitor.captured(index, folder);
} catch (const Error& error) {
  os::throw_if_interrupted();
  if (!process::gpu_loss({.driver = driver}).empty()) throw;
  visitor.failed(index, error.what());
  return true;
}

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
    std::vector<std::pair<size_t, const CaptureFolder*>> found;
    for (size_t i = first; i < end; ++i) {
      const auto folder = std::ranges::find(folders, wanted[i], [](const CaptureFolder& one) {
        return SampledDispatch{shape_key(one.capture()), one.capture().occurrence};
      });
      if (folder != folders.end())
        found.emplace_back(i, &*folder);
      else
        visitor.failed(i, why_not_captured(picked.ran, wanted[i].shape, wanted[i].occurrence));
    }
    bool goes_on = true;
    process::run_overlapping(
        found.size(), [&](size_t i) -> const Capture& { return found[i].second->capture(); },
        [&](size_t i) {
          if (goes_on && !visit(found[i].first, *found[i].second, run.driver, visitor))
            goes_on = false;
        });
    if (!goes_on) return;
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
