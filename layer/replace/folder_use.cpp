#include "layer/replace/folder_use.h"

#include <mutex>
#include <set>

#include "common/base/error.h"
#include "layer/base/messages.h"
#include "layer/base/settings.h"

namespace vkr::layer {
namespace {

struct FolderUse {
  std::mutex mutex;
  std::set<std::string> shaders;   // The hashes of those that were replaced in a dispatch.
  std::set<std::string> problems;  // Each has been reported.
  bool is_tied = false;
  bool was_used = false;  // The folder applies to a device of the application.
};

FolderUse& folder_use() {
  static auto* const value = new FolderUse();
  return *value;
}

bool is_new_problem(const std::string& message) {
  const std::lock_guard lock(folder_use().mutex);
  return folder_use().problems.insert(message).second;
}

}  // namespace

HitCounts* hit_counts() {
  static HitCounts* const counts = []() -> HitCounts* {
    try {
      return settings().hits.empty() ? nullptr : new HitCounts(settings().hits);
    } catch (const Error&) {
      // The application may have outlived `apply`.
      return nullptr;
    }
  }();
  return counts;
}

void count_dispatch() {
  static auto* const counter = hit_counts() != nullptr ? &hit_counts()->dispatches() : nullptr;
  if (counter != nullptr) ++*counter;
}

void count_miss() {
  static auto* const counter = hit_counts() != nullptr ? &hit_counts()->misses() : nullptr;
  if (counter != nullptr) ++*counter;
}

void report_own_shader_runs(const std::string& problem) {
  if (is_new_problem(problem)) report_failure(own_shader_runs(problem));
}

void note_replaced(const std::string& shader) {
  const std::lock_guard lock(folder_use().mutex);
  if (folder_use().shaders.insert(shader).second)
    report_note(strf("shader {} is replaced from {}", shader, settings().replace.string()));
}

bool replacements_apply_to(const DeviceInfo& device) {
  std::optional<DeviceTie> tie;
  try {
    tie = read_device_tie(settings().replace);
  } catch (const Error& error) {
    report_own_shader_runs(error.what());
    return false;
  }
  const bool applies = !tie || *tie == DeviceTie::of(device);
  if (hit_counts() != nullptr) ++hit_counts()->devices(applies);
  if (!applies) {
    const std::string message =
        strf("{} is ignored: it was made for {}, and this is {}", settings().replace.string(),
             tie->text(), DeviceTie::of(device).text());
    if (is_new_problem(message)) report_note(message);
  }
  FolderUse& use = folder_use();
  const std::lock_guard lock(use.mutex);
  use.is_tied = tie.has_value();
  use.was_used = use.was_used || applies;
  return applies;
}

void report_unused_replacements() {
  // `apply` gives a fuller report.
  if (!settings().replaces() || hit_counts() != nullptr) return;
  FolderUse& use = folder_use();
  const std::lock_guard lock(use.mutex);
  // A problem that was reported has said why nothing was replaced.
  if (!use.problems.empty()) return;
  if (use.is_tied) {
    if (use.was_used && use.shaders.empty())
      report_note(strf("{} changed nothing: the application ran none of the shapes that it is for",
                       settings().replace.string()));
    return;
  }
  for (const std::string& shader : replaced_shaders(settings().replace)) {
    if (use.shaders.contains(shader)) continue;
    const Path spirv = settings().replace / (shader + ".spv");
    std::error_code ignored;
    report_note(strf(
        "{} never ran: the application dispatched no shader with that hash to which it applies",
        (fs::exists(spirv, ignored) ? spirv : Path(spirv).replace_extension(".json")).string()));
  }
}

}  // namespace vkr::layer
