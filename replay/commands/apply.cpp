#include "replay/commands/apply.h"

#include "common/format/hit_counts.h"
#include "common/os/program_name.h"
#include "replay/application/profiled_run.h"
#include "replay/process/progress.h"
#include "replay/store/optimized_folder.h"

namespace vkr::commands {
namespace {

using RulesByShader = std::map<std::string, std::vector<ShaderRule>>;

// The layer reads a file only when it meets its shader, which may be long after the start. This
// adds a note for each shader that cannot be replaced.
RulesByShader read_usable_rules(const Path& folder, const Path& shown, Notes& problems) {
  if (!fs::is_directory(folder))
    throw Error::bad_input(
        "{} is neither a folder nor a pack; `vkreplay optimize -o` makes a folder", shown.string());
  const std::set<std::string> shaders = replaced_shaders(folder);
  if (shaders.empty() && !is_optimized_folder(folder))
    throw Error::bad_input(
        "{} holds no replacements; give a folder from `optimize` or `try --keep`", shown.string());
  RulesByShader all;
  for (const std::string& shader : shaders) {
    try {
      if (auto rules = read_shader_rules(folder, shader); !rules.empty()) all[shader] = rules;
    } catch (const Error& error) {
      problems.add(own_shader_runs(error.what()));
    }
  }
  return all;
}

// The rules work without optimize.json.
std::map<std::string, std::string> names_by_id(const Path& folder) try {
  std::map<std::string, std::string> names;
  for (const ShapeChange& one : read_optimized(folder).changes) names[one.id] = one.capture.name;
  return names;
} catch (const Error&) {
  return {};
}

// A full disk must not keep the application from starting.
bool prepare_counts(const Path& file, const RulesByShader& rules, ApplyResult& result) try {
  size_t count = 0;
  for (const auto& [shader, own] : rules) count += own.size();
  HitCounts::create_file(file, count);
  return true;
} catch (const Error& error) {
  result.dispatches = NotMeasured{error.what()};
  return false;
}

void add_counts(HitCounts counts, const RulesByShader& rules, const Path& folder,
                ApplyResult& result) {
  result.dispatches = NotMeasured{"the application created no Vulkan device with the layer"};
  if (counts.devices(true) + counts.devices(false) == 0) return;
  result.dispatches = counts.dispatches().load();
  result.missed_by_size = counts.misses();
  result.is_for_other_device = counts.devices(true) == 0;
  std::map<std::string, std::string> names = names_by_id(folder);
  for (const auto& [shader, own] : rules)
    for (size_t i = 0; i < own.size(); ++i) {
      const std::string id = id_of({.capture = {.shader = shader}, .rule = own[i].rule});
      const AppliedChange& change = result.changes.emplace_back(AppliedChange{
          id, names.emplace(id, shader).first->second, shader, counts.hits(shader, i)});
      result.replaced += change.hits;
      if (counts.pipelines(shader) == 0) result.stale.push_back(change);
    }
  std::ranges::stable_sort(result.changes, std::greater(), &AppliedChange::hits);
}

// A new folder leaves the old one usable until the search has ended.
std::string renew_command(const ApplyRequest& request) {
  const Path own = request.folder.has_filename() ? request.folder : request.folder.parent_path();
  const Path output =
      fs::is_directory(own) ? Path(own.string() + "-new") : default_unpack_folder(own);
  return strf("vkreplay optimize -o {} --from {} -- {} ARGUMENTS", shell_word(output.string()),
              shell_word(own.string()), shell_word(os::program_name(request.run.arguments)));
}

}  // namespace

ApplyResult apply(ApplyRequest request, CaptureStore& store) {
  const Path folder = store.resolve(request.folder);
  ApplyResult result;
  const RulesByShader rules = read_usable_rules(folder, request.folder, result.notes);
  for (const std::string& problem : result.notes.all())
    process::print_message(store.with_pack_names(problem));
  const ScratchFolder scratch;
  const Path counts = scratch.path() / "hits";
  // With no change to make, the application need not pay for the layer.
  result.dispatches = NotMeasured{"the folder has no change that can be made"};
  if (!rules.empty()) request.run.request["VKREPLAY_REPLACE"] = absolute_path(folder).string();
  const bool is_counted = !rules.empty() && prepare_counts(counts, rules, result);
  if (is_counted) request.run.request["VKREPLAY_HITS"] = counts.string();
  request.run.is_plain = true;
  const process::ApplicationResult ran = process::run_application(request.run);
  result.path = request.folder.string();
  result.application = application_end(ran);
  if (is_counted) add_counts(HitCounts(counts), rules, folder, result);
  if (!result.stale.empty() && is_optimized_folder(folder))
    result.renew_command = renew_command(request);
  result.exit_status = static_cast<ExitStatus>(ran.exit.status_to_pass_on());
  return result;
}

}  // namespace vkr::commands
