// The results of the commands that replay captures only for their outputs: `check`, `capture`
// and `trim`.
#pragma once

#include "replay/model/judgement.h"
#include "replay/model/stored_parts.h"

namespace vkr {

// One capture on one driver.
struct CheckEntry : CheckedCapture {
  std::string variant;    // Its label. Empty for the captured shader.
  std::string tolerance;  // As command-line options.
  std::string driver;     // Empty for the system's choice.
  Judgement judgement;
  std::vector<ReportedFinding> findings;
  // How the variant's file was found, if --spirv names a folder.
  std::optional<std::string> matched_by;

  void fields(Fields& f) {
    CheckedCapture::fields(f);
    f.key_or_null("variant", variant);
    f.key_or_default("tolerance", tolerance);
    f.key_or_null("driver", driver);
    f.key_or_default("findings", findings);
    f.key_if_set("matched_by", matched_by);
    judgement.fields(f, Judgement::of(check, error).status);
  }
};

struct CheckResult : Result {
  std::vector<CheckEntry> entries;  // By capture, and within a capture by driver.
  // If --spirv names a folder, the paths of the captures for which it has no shader.
  std::optional<std::vector<std::string>> unmatched;

  void fields(Fields& f) {
    f.key("captures", entries);
    f.key_if_set("unmatched", unmatched);
    notes.fields(f);
  }
};

// A capture after its replay has proved it, and it was trimmed if that was possible.
struct ProvedCapture : CheckedCapture {
  // These three are not known if there was an error.
  std::optional<bool> trimmed;
  std::optional<bool> outputs_hashed;
  std::optional<uint64_t> size_on_disk_bytes;

  void fields(Fields& f) {
    CheckedCapture::fields(f);
    f.key_if_set("trimmed", trimmed);
    f.key_if_set("outputs_hashed", outputs_hashed);
    f.key_if_set("size_on_disk_bytes", size_on_disk_bytes);
  }
};

struct NewCapture : ProvedCapture {
  std::optional<InApplication> in_application;

  void fields(Fields& f) {
    ProvedCapture::fields(f);
    f.key("in_application", in_application);
  }
};

// A shape that the application submitted, for a user whose selector matched nothing.
struct SeenShape {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("shader", shader);
    f.key("groups", groups);
    f.key("count", count);
  }
};

struct CaptureResult : Result {
  // If the layer captured nothing, the result has only these two.
  std::optional<Failure> error;
  std::vector<SeenShape> seen;

  std::string output;
  std::vector<NewCapture> captures;
  std::vector<NewCapture> failed;    // Not kept, since their replay contradicts them.
  std::vector<std::string> refused;  // Why the layer left dispatches out of a set.
  ApplicationEnd application;

  void fields(Fields& f) {
    f.key_if_set("error", error);
    if (error) return f.key_or_default("seen", seen);
    f.key("output", output);
    f.key("captures", captures);
    f.key("failed", failed);
    f.key("refused", refused);
    f.key("application", application);
    notes.fields(f);
  }
};

struct TrimmedCapture : ProvedCapture {
  uint64_t size_before_bytes = 0;

  void fields(Fields& f) {
    ProvedCapture::fields(f);
    f.key("size_before_bytes", size_before_bytes);
  }
};

struct TrimResult : Result {
  std::string path;
  bool is_pack = false;
  std::vector<TrimmedCapture> captures;

  void fields(Fields& f) {
    f.key("path", path);
    f.key("captures", captures);
  }
};

}  // namespace vkr
