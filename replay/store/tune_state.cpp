#include "replay/store/tune_state.h"

#include "common/json/json.h"
#include "common/os/environment.h"
#include "common/os/system.h"
#include "replay/model/json.h"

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
  if (given.is_automatic) text += "automatic";
  for (const auto& [file, contents] : given.includes) text += file + short_hash(bytes_of(contents));
  return short_hash(bytes_of(text));
}

std::string state_line(std::vector<VariantResult> candidates) {
  return write_json(
      [&](Fields& f) {
        f.derived_key("format", std::string(kTuneFormat));
        f.derived_key("version", kTuneVersion);
        f.key("candidates", candidates);
      },
      JsonLayout::kOneLine);
}

}  // namespace

TuneState::TuneState(const CaptureFolder& folder, const TuneConditions& conditions, bool restart)
    : capture_(folder.path()),
      file_(Path("history") / strf("tune-{}.json", conditions_hash(conditions))) {
  if (restart || !fs::exists(capture_ / file_)) return;
  const std::string text = read_file_inside(capture_, file_, kMaxJsonBytes);
  std::vector<std::string> lines = split(text, "\n");
  // A search that was killed while it appended leaves a part of a line.
  if (lines.size() > 1 && !text.ends_with('\n')) lines.pop_back();
  for (const std::string& line : lines) {
    const JsonDocument document(line, (capture_ / file_).string());
    document.expect_format(kTuneFormat, kTuneVersion);
    std::vector<VariantResult> stored;
    document.read([&](Fields& f) { f.key("candidates", stored); });
    for (const VariantResult& candidate : stored) candidates[candidate.label] = candidate;
  }
}

bool TuneState::save(const std::vector<VariantResult>& added) {
  if (can_append_ && !append_to_file(capture_ / file_, bytes_of(state_line(added)), false))
    return true;
  can_append_ = false;
  try {
    make_folders(path_inside(capture_, "history"));
    replace_file_with(capture_ / file_, [&](File& file) {
      for (const auto& [label, candidate] : candidates)
        file.write(bytes_of(state_line({candidate})));
    });
    can_append_ = true;
  } catch (const Error&) {
    return false;
  }
  return true;
}

void TuneState::discard() const {
  std::error_code ignored;
  if (!fs::is_symlink(capture_ / "history", ignored)) fs::remove(capture_ / file_, ignored);
}

}  // namespace vkr
