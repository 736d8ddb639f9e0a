// A capture's history: a numbered file in DIR/history/ for each run of `compare`, `tune` or `try`.
#pragma once

#include "common/format/capture_folder.h"
#include "replay/model/history.h"

namespace vkr {

class History {
 public:
  explicit History(const CaptureFolder& folder) : capture_(folder.path()) {}

  // Throws if there is no such run, or if its file is damaged.
  HistoryRun read(uint64_t number) const;
  // The runs that can be read. For each of the others, `damage` gets a note.
  std::vector<HistoryRun> read_all(Notes& damage) const;
  // Stores the run with the current time, and returns its number.
  uint64_t add(HistoryRun run) const;

 private:
  std::map<uint64_t, Path> files() const;
  HistoryRun read_file(uint64_t number, const Path& file) const;

  Path capture_;
};

}  // namespace vkr
