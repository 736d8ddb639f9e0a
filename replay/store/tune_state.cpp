#include "replay/store/tune_state.h"

#include "common/json/json.h"
#include "common/os/environment.h"
#include "common/os/system.h"
#include "replay/results/json.h"

namespace vkr {
namespace {

constexpr const char* kTuneFormat = "vkreplay-tune";
constexpr uint64_t kTuneVersion = 1;

// The hash is part of the stored format: a state is found again only under the same file name.
std::string conditions_hash(const TuneConditions& given) {
  const measure::Tolerance& tolerance = given.check.tolerance;
  std::string text = json_line(
      {os::host_name(), os::variable("VK_DRIVER_FILES"), os::variable("VK_ICD_FILENAMES"),
       given.replay.device, given.replay.isolation.driver, given.replay.memory, given.replay.queue,
       given.replay.compiler, given.timing.mode, or_null(given.timing.flush_mb),
       given.timing.caches, given.check.types, or_null(tolerance.absolute),
       or_null(tolerance.relative), or_null(tolerance.ulps), or_null(tolerance.nmse),
       given.base_file.empty() ? "" : short_hash(bytes_of(read_file(given.base_file))),
       given.source});
  if (!given.check.unordered.empty()) text += json_line(given.check.unordered);
  for (const auto& [file, contents] : given.includes) text += file + short_hash(bytes_of(contents));
  return short_hash(bytes_of(text));
}

}  // namespace

TuneState::TuneState(const CaptureFolder& folder, const TuneConditions& conditions, bool restart)
    : capture_(folder.path()),
      file_(Path("history") / strf("tune-{}.json", conditions_hash(conditions))) {
  if (restart || !fs::exists(capture_ / file_)) return;
  const JsonDocument document(read_file_inside(capture_, file_, kMaxJsonBytes),
                              (capture_ / file_).string());
  document.expect_format(kTuneFormat, kTuneVersion);
  std::vector<VariantResult> stored;
  document.read([&](Fields& f) { f.key("candidates", stored); });
  for (const VariantResult& candidate : stored) candidates[candidate.label] = candidate;
}

bool TuneState::save() const {
  std::vector<VariantResult> stored;
  for (const auto& [label, candidate] : candidates) stored.push_back(candidate);
  const std::string text = write_json(
      [&](Fields& f) {
        f.derived_key("format", std::string(kTuneFormat));
        f.derived_key("version", kTuneVersion);
        f.key("candidates", stored);
      },
      JsonLayout::kOneLine);
  try {
    make_folders(path_inside(capture_, "history"));
    replace_file(capture_ / file_, bytes_of(text));
    return true;
  } catch (const Error&) {
    return false;
  }
}

void TuneState::discard() const {
  std::error_code ignored;
  if (!fs::is_symlink(capture_ / "history", ignored)) fs::remove(capture_ / file_, ignored);
}

}  // namespace vkr
