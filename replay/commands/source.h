// `vkreplay source`: puts a shader's editable source in its capture, or gives the edits as a patch.
#pragma once

#include "replay/model/optimize.h"
#include "replay/source/recipe.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr::commands {

struct SourceRequest {
  Path path;
  // At most one of these three is given. With none, the source comes out of the SPIR-V.
  Path build;
  std::vector<std::string> build_command;
  Path file;
  std::optional<std::string> flags;  // The compiler's options for `file`.
  // The user's own command, for `file` or else for the source that the capture has.
  std::optional<std::string> compile;
  bool assembly = false;  // Take SPIR-V assembly, even where GLSL can be had.
  std::optional<size_t> candidates;
  bool force = false;
  bool patch = false;  // Only give the edits.
  ReplayOptions replay;
};

struct RecoveredSource {
  SourceMatch match = SourceMatch::kIdentical;
  SourceOrigin origin = SourceOrigin::kFile;
  std::string variant;  // The name of the candidate that matched.
  std::string main;
  std::vector<std::string> files;
  std::vector<std::string> command;
  std::string compiler_version;  // Empty for the built-in assembler and for `compile`.
  uint64_t additions = 0;
  uint64_t removals = 0;

  void fields(Fields& f) {
    f.key("match", match);
    f.key("origin", origin);
    f.key("variant", variant);
    f.key("main", main);
    f.key("files", files);
    f.key("command", command);
    f.key_or_null("compiler_version", compiler_version);
    f.key("additions", additions);
    f.key_or_default("removals", removals);
  }
};

struct SourceResult : Result {
  CaptureIdentity capture;
  std::optional<std::string> patch;  // With --patch, this is all that the result has.
  std::vector<ShapeChange> changes;  // With --patch: what `optimize` has changed for this capture.
  std::optional<RecoveredSource> recovered;
  std::string reason;  // Why nothing matched, or why the match is not identical.

  void fields(Fields& f) {
    capture.fields(f);
    if (patch && !changes.empty()) f.key("changes", changes);
    if (patch) return f.key("patch", *patch);
    if (recovered)
      recovered->fields(f);
    else
      f.derived_key("match", std::string("none"));
    f.key_or_null("reason", reason);
    notes.fields(f);
  }
};

PerCapture<SourceResult> source(const SourceRequest& request, CaptureStore& store);

}  // namespace vkr::commands
