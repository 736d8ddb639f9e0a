// What an HTML report is made of: results of other commands, each with its origin.
#pragma once

#include "replay/model/check.h"
#include "replay/model/info.h"
#include "replay/model/instrumented.h"
#include "replay/model/optimize.h"
#include "replay/model/run.h"
#include "replay/model/stats.h"
#include "replay/model/values.h"

namespace vkr {

// A command that failed, as a whole or for one capture of a set.
struct FailedCommand {
  std::string command;
  std::string path;  // Empty if the command failed as a whole.
  Failure error;

  void fields(Fields& f) {
    f.key("path", path);
    f.key("error", error);
  }
};

struct ReportPart {
  // A file's name, a run of the history, or "now" for what `report` itself has measured.
  std::string origin;
  std::variant<FailedCommand, ProfileResult, DiffResult, TryResult, CaptureInfo, CheckEntry,
               ShaderStats, CaptureRun, Comparison, TuneResult, PgoResult, BranchesResult,
               SanitizeResult, OptimizeResult, ShowResult>
      result;
  std::string patch;  // The edit of the source that belongs to this result, if any.
};

struct ReportContent {
  std::vector<ReportPart> parts;
  Notes notes;  // On what could not be included.

  // The content is never written as JSON, so this serves only to visit its text.
  void fields(Fields& f) {
    for (ReportPart& part : parts) {
      f.key("origin", part.origin);
      std::visit([&](auto& result) { result.fields(f); }, part.result);
    }
    notes.fields(f);
  }
};

}  // namespace vkr
