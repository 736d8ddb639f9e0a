// `vkreplay apply`: runs an application with a folder of replacements.
#pragma once

#include "replay/application/run_application.h"
#include "replay/model/result.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct ApplyRequest {
  Path folder;
  process::ApplicationRun run;
};

struct AppliedChange {
  std::string id;
  std::string name;  // Of its pipeline. It is the shader's hash if that is not known.
  std::string shader;
  uint64_t hits = 0;

  void fields(Fields& f) {
    f.key("id", id);
    f.key("name", name);
    f.key("shader", shader);
    f.key("hits", hits);
  }
};

// Dispatches are counted as they are recorded.
struct ApplyResult : Result {
  std::string path;
  ApplicationEnd application;
  Measured<uint64_t> dispatches;
  uint64_t replaced = 0;
  // Dispatches of a shader that has changes, none of which is for their size or constants.
  uint64_t missed_by_size = 0;
  std::vector<AppliedChange> changes;
  // The changes whose shader the application never created, or which are for another device.
  std::vector<AppliedChange> stale;
  bool is_for_other_device = false;
  std::string renew_command;  // It is empty if nothing is stale.

  void fields(Fields& f) {
    f.key("path", path);
    f.key("application", application);
    f.key("dispatches", dispatches);
    f.key("replaced", replaced);
    f.key("missed_by_size", missed_by_size);
    f.key("changes", changes);
    f.key("stale", stale);
    f.key_or_null("renew", renew_command);
    notes.fields(f);
  }
};

// The result's exit status is the application's.
ApplyResult apply(ApplyRequest request, CaptureStore& store);

}  // namespace vkr::commands
