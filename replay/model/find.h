// The results of `find` and `export`.
#pragma once

#include "replay/model/finding.h"
#include "replay/model/held_data.h"
#include "replay/model/output_check.h"

namespace vkr {

enum class FaultKind { kNan, kUnstable, kDiffers, kHazard, kHang, kFault, kUnwritten, kMisuse };

inline EnumNames names_of(FaultKind) {
  return {"nan", "unstable", "differs", "hazard", "hang", "fault", "unwritten", "misuse"};
}

// A dispatch, by the values with which `capture` selects it.
struct DispatchName {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t occurrence = 0;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("shader", shader);
    f.key("groups", groups);
    f.key("occurrence", occurrence);
  }
};

struct FoundDispatch : DispatchName {
  FaultKind kind = FaultKind::kNan;
  std::string reason;
  // The other dispatch of a hazard, or the one that wrote a NaN which this one passes on.
  std::optional<DispatchName> earlier;
  std::string binding;  // Where the fault shows, as SET.BINDING, if that is known.
  std::string rule;     // The kind of a finding of `sanitize`, or the id of a validation message.
  SourcePlace place;

  void fields(Fields& f) {
    DispatchName::fields(f);
    f.key("reason", reason);
    f.key("earlier", earlier);
    f.key_or_null("binding", binding);
    // Earlier releases did not write these keys.
    if (f.reads() && !f.has("kind")) return;
    f.key("kind", kind);
    f.key_or_null("rule", rule);
    place.fields(f);
  }
};

// The dispatch of one shape that differs most from the reference.
struct RankedDispatch : DispatchName {
  double nmse = 0;
  bool tolerated = true;

  void fields(Fields& f) {
    DispatchName::fields(f);
    f.key_or_infinite("nmse", nmse);
    f.key("tolerated", tolerated);
  }
};

// Dispatches of one shape that could not be examined.
struct SkippedDispatches {
  std::string name;
  std::string shader;
  Groups groups{};
  uint64_t count = 0;
  std::string reason;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("shader", shader);
    f.key("groups", groups);
    f.key("count", count);
    f.key("reason", reason);
  }
};

struct FindResult : Result {
  std::optional<FaultKind> kind;       // The one that was asked for.
  std::optional<FoundDispatch> found;  // The first of `all`.
  std::vector<FoundDispatch> all;      // The likeliest cause is first.
  // Why the run did not end well. It is empty unless the application crashed or its device stopped.
  std::string crash;
  std::vector<std::string> not_sought;  // The kinds that could not be looked for, and why.
  std::string output;                   // Empty if no capture was left.
  std::string next;                     // The command to run on it.
  uint64_t examined = 0;
  std::vector<SkippedDispatches> skipped;
  std::optional<std::vector<RankedDispatch>>
      ranking;  // Of `differs`, with the largest error first.
  ApplicationEnd application;

  void fields(Fields& f) {
    f.key("kind", kind);
    f.key("found", found);
    f.key_or_default("all", all);
    if (!f.reads() || f.has("crash")) f.key_or_null("crash", crash);
    f.key_or_default("not_sought", not_sought);
    f.key_or_null("output", output);
    f.key_or_null("next", next);
    f.key("examined", examined);
    f.key("skipped", skipped);
    f.key_if_set("ranking", ranking);
    f.key("application", application);
    notes.fields(f);
  }
};

// What `export --reduce` has done.
struct Reduction {
  FaultKind failure = FaultKind::kDiffers;
  Groups groups{};
  Groups base_group{};
  uint64_t input_bytes = 0;  // This and the next count the bytes that are not zero.
  uint64_t input_bytes_before = 0;
  uint64_t trials = 0;

  void fields(Fields& f) {
    f.key("failure", failure);
    f.key("groups", groups);
    f.key("base_group", base_group);
    f.key("input_bytes", input_bytes);
    f.key("input_bytes_before", input_bytes_before);
    f.key("trials", trials);
  }
};

// What `sanitize` says about the dispatches of a reproducer.
struct ExportedFindings {
  std::vector<ReportedFinding> findings;
  std::vector<std::string> not_checked;

  void fields(Fields& f) {
    f.key("findings", findings);
    f.key("not_checked", not_checked);
  }
};

struct ExportResult : Result {
  CaptureIdentity capture;
  std::string output;
  uint64_t size_bytes = 0;
  DeviceName device;
  OutputCheck seen;  // On that device, against the output that the program expects.
  std::optional<Reduction> reduction;
  std::optional<ExportedFindings> sanitize;
  std::vector<HeldData> holds;

  void fields(Fields& f) {
    capture.fields(f);
    f.key("output", output);
    f.key("size_bytes", size_bytes);
    f.key("device", device);
    f.key("seen", seen);
    f.key_if_set("reduction", reduction);
    f.key_if_set("sanitize", sanitize);
    f.key_or_default("holds", holds);
    notes.fields(f);
  }
};

}  // namespace vkr
