// What the checks of `sanitize` share. Each check instruments the shader in its own way, runs it on
// the captured inputs, and reads findings from the report buffer. The checks run on several
// threads, so that the driver compiles their shaders at the same time.
#pragma once

#include "replay/instrument/rules.h"
#include "replay/worker/instrumented_run.h"

namespace vkr {

enum class CheckDepth {
  kVariant,  // What `compare` runs on each variant. A check may examine less, to save time.
  kFull
};

struct CheckOutcome {
  std::vector<Finding> findings;
  // What the check could not examine or left out, and why. Each is a sentence without a full stop.
  std::vector<std::string> not_checked;
  uint64_t places = 0;  // How many places in the shader were checked.

  // Takes over what a further run has found at places that are counted already.
  void add(const CheckOutcome& further) {
    findings.insert(findings.end(), further.findings.begin(), further.findings.end());
    not_checked.insert(not_checked.end(), further.not_checked.begin(), further.not_checked.end());
  }
};

// A shader and a device that holds the capture's memory. All threads use it at once.
struct CheckContext {
  const Capture& capture() const { return replayer.capture(); }

  // An instrumented shader must need no device feature that the plain one does not.
  Replayer& replayer;
  const Analysis& analysis;
  const CheckDepth depth;
  const std::string compiler;  // For Instrumenter::finish_shader().
};

struct ShaderCheck {
  const char* subject;  // What it looks for, as in "data races were not checked".
  // If it throws, the subject is listed as not checked.
  std::function<CheckOutcome(CheckContext&)> run;
};

}  // namespace vkr
