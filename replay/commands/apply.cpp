#include "replay/commands/apply.h"

#include "replay/application/profiled_run.h"
#include "replay/store/optimized_folder.h"

namespace vkr::commands {
namespace {

// The layer reads a file only when it meets its shader, which may be long after the start.
size_t count_replacement_files(const Path& folder) {
  if (!fs::is_directory(folder))
    throw Error::bad_input("{} is not a folder; `vkreplay optimize -o` makes one", folder.string());
  read_device_tie(folder);
  size_t count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Path& file = entry.path();
    if (file.stem().string().size() != 16 || !from_hex(file.stem().string())) continue;
    if (file.extension() == ".json") read_replace_rules(file);
    if (file.extension() == ".json" || file.extension() == ".spv") ++count;
  }
  if (count == 0 && !is_optimized_folder(folder))
    throw Error::bad_input(
        "{} holds no replacements; give a folder from `optimize` or `try --keep`", folder.string());
  return count;
}

}  // namespace

ApplyResult apply(ApplyRequest request) {
  // With no change in the folder, the application need not pay for the layer.
  if (count_replacement_files(request.folder) > 0)
    request.run.request["VKREPLAY_REPLACE"] = absolute_path(request.folder).string();
  request.run.is_plain = true;
  const process::ApplicationResult ran = process::run_application(request.run);
  ApplyResult result{{}, request.folder.string(), application_end(ran)};
  // This is how a shell reports a signal.
  result.exit_status =
      static_cast<ExitStatus>(ran.exit.signal != 0 ? 128 + ran.exit.signal : ran.exit.code);
  return result;
}

}  // namespace vkr::commands
