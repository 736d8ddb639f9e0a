// `vkreplay check`: checks the outputs of captures, on one or more drivers.
#pragma once

#include "common/format/selector.h"
#include "replay/check/judge.h"
#include "replay/model/check.h"
#include "replay/source/variant.h"
#include "replay/store/capture_store.h"

namespace vkr::commands {

struct CheckRequest {
  std::vector<Path> paths;
  std::vector<std::string> drivers;  // With none, the system's choice is used.
  VariantSpec variant;
  ReplayOptions replay;
  CheckOptions check;
  JudgingOptions judging;
  bool may_guess = false;  // Which file of a build is a capture's shader.
  Selector selector;       // Chooses among the captures of a set.
};

CheckResult check(const CheckRequest& request, CaptureStore& store);

}  // namespace vkr::commands
