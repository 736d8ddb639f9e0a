// `vkreplay apply`: runs an application with a folder of replacements.
#pragma once

#include "replay/application/run_application.h"
#include "replay/model/result.h"

namespace vkr::commands {

struct ApplyRequest {
  Path folder;
  process::ApplicationRun run;
};

struct ApplyResult : Result {
  std::string path;
  ApplicationEnd application;

  void fields(Fields& f) {
    f.key("path", path);
    f.key("application", application);
    notes.fields(f);
  }
};

// The result's exit status is the application's.
ApplyResult apply(ApplyRequest request);

}  // namespace vkr::commands
