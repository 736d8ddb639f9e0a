#include "replay/store/history.h"

#include "common/json/field.h"
#include "common/os/home.h"
#include "common/os/lock.h"
#include "common/os/system.h"
#include "replay/model/json.h"
#include "replay/store/history_file.h"

namespace vkr {
namespace {

constexpr const char* kHistoryFormat = "vkreplay-history";
constexpr uint64_t kHistoryVersion = 1;

std::string history_file_text(HistoryRun& run) {
  return os::without_home(write_json(
      [&](Fields& f) {
        f.derived_key("format", std::string(kHistoryFormat));
        f.derived_key("version", kHistoryVersion);
        run.fields(f);
      },
      JsonLayout::kIndented));
}

}  // namespace

std::string shareable_history_file(const std::string& text, const Path& file) {
  if (text.find("\"vkreplay capture ") == std::string::npos) return os::without_home(text);
  auto run = JsonDocument(text, file.string()).as<HistoryRun>();
  return history_file_text(run);
}

std::map<uint64_t, Path> History::files() const {
  std::map<uint64_t, Path> runs;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(path_inside(capture_, "history"), absent))
    if (const auto number = parse_unsigned(entry.path().stem().string());
        number && *number <= UINT32_MAX && entry.path().extension() == ".json")
      runs[*number] = Path("history") / entry.path().filename();
  return runs;
}

HistoryRun History::read_file(uint64_t number, const Path& file) const {
  const JsonDocument document(read_file_inside(capture_, file, kMaxJsonBytes),
                              (capture_ / file).string());
  document.expect_format(kHistoryFormat, kHistoryVersion);
  try {
    auto run = document.as<HistoryRun>();
    run.number = number;
    return run;
  } catch (const Error& error) {
    throw Error::bad_input("run {} is damaged: {}", number, error.what());
  }
}

HistoryRun History::read(uint64_t number) const {
  const std::map<uint64_t, Path> runs = files();
  if (!runs.contains(number)) throw Error::bad_input("{} has no run {}", capture_.string(), number);
  return read_file(number, runs.at(number));
}

std::vector<HistoryRun> History::read_all(Notes& damage) const {
  std::vector<HistoryRun> runs;
  for (const auto& [number, file] : files()) {
    try {
      runs.push_back(read_file(number, file));
    } catch (const Error& error) {
      damage.add(error.what());
    }
  }
  return runs;
}

uint64_t History::add(HistoryRun run) const {
  run.time = os::utc_time_text();
  const std::string text = history_file_text(run);
  make_folders(capture_);
  const os::WriteLock lock(capture_);
  const Path folder = path_inside(capture_, "history");
  make_folders(folder);
  const ScratchFolder scratch(folder);
  write_file(scratch.path() / "run", bytes_of(text));
  const std::map<uint64_t, Path> runs = files();
  // A link appears whole, and unlike a rename it never replaces the run of another process.
  for (uint64_t number = runs.empty() ? 1 : runs.rbegin()->first + 1;; ++number) {
    const Path file = folder / strf("{:04}.json", number);
    std::error_code error;
    fs::create_hard_link(scratch.path() / "run", file, error);
    if (!error) return number;
    // Some file systems have no hard links. There the name is reserved first.
    if (!create_new_file(file)) continue;
    fs::rename(scratch.path() / "run", file);
    return number;
  }
}

}  // namespace vkr
