#include "replay/commands/apply.h"

#include "replay/application/profiled_run.h"
#include "replay/process/progress.h"
#include "replay/store/optimized_folder.h"

namespace vkr::commands {
namespace {

// The layer reads a file only when it meets its shader, which may be long after the start. Returns
// whether any shader can be replaced, and adds a note for each that cannot.
bool has_usable_rules(const Path& folder, Notes& problems) {
  if (!fs::is_directory(folder))
    throw Error::bad_input("{} is not a folder; `vkreplay optimize -o` makes one", folder.string());
  const std::set<std::string> shaders = replaced_shaders(folder);
  if (shaders.empty() && !is_optimized_folder(folder))
    throw Error::bad_input(
        "{} holds no replacements; give a folder from `optimize` or `try --keep`", folder.string());
  bool has_rules = false;
  for (const std::string& shader : shaders) {
    try {
      has_rules = !read_shader_rules(folder, shader).empty() || has_rules;
    } catch (const Error& error) {
      problems.add(own_shader_runs(error.what()));
    }
  }
  return has_rules;
}

}  // namespace

ApplyResult apply(ApplyRequest request) {
  Notes problems;
  // With no change to make, the application need not pay for the layer.
  if (has_usable_rules(request.folder, problems))
    request.run.request["VKREPLAY_REPLACE"] = absolute_path(request.folder).string();
  for (const std::string& problem : problems.all()) process::print_message(problem);
  request.run.is_plain = true;
  const process::ApplicationResult ran = process::run_application(request.run);
  ApplyResult result{{kFine, problems}, request.folder.string(), application_end(ran)};
  // This is how a shell reports a signal.
  result.exit_status =
      static_cast<ExitStatus>(ran.exit.signal != 0 ? 128 + ran.exit.signal : ran.exit.code);
  return result;
}

}  // namespace vkr::commands
