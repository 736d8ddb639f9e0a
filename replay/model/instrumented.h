// The results of the commands that run an instrumented shader: `branches` and `sanitize`.
#pragma once

#include "replay/model/finding.h"
#include "replay/model/output_check.h"

namespace vkr {

// What instrumenting costs.
struct Overhead {
  double plain_ns = 0;
  double instrumented_ns = 0;

  double ratio() const { return instrumented_ns / plain_ns; }
  void fields(Fields& f) {
    f.key("plain_ns", plain_ns);
    f.key("instrumented_ns", instrumented_ns);
    f.derived_key("ratio", ratio());
  }
};

struct InstrumentedResult : Result {
  CaptureIdentity capture;
  std::string variant;  // Its label. Empty for the captured shader.
  DeviceName device;
  OutputCheck check;
  Measured<Overhead> overhead;

  void fields(Fields& f) {
    capture.fields(f);
    f.key_or_null("variant", variant);
    f.key("device", device);
    f.key("check", check);
    f.key_if_asked_for("overhead", overhead);
    notes.fields(f);
  }
};

struct SanitizeResult : InstrumentedResult {
  std::string tolerance;      // As command-line options.
  Measured<uint64_t> checks;  // How many places in the shader were checked.
  std::vector<ReportedFinding> findings;
  std::vector<std::string> not_checked;  // What the checks could not examine, and why.

  void fields(Fields& f) {
    InstrumentedResult::fields(f);
    f.key_or_default("tolerance", tolerance);
    f.key("checks", checks);
    f.key("findings", findings);
    f.key_or_default("not_checked", not_checked);
  }
};

// A basic block of the SPIR-V.
struct BlockPlace {
  SourcePlace source;
  uint32_t block = 0;  // The id of its label.
  std::string function;

  void fields(Fields& f) {
    source.fields(f);
    f.key("block", block);
    f.key("function", function);
  }
};

// A literal of a switch. Without a value it stands for the default case.
struct CaseValue {
  std::optional<int64_t> literal;
};

void fields_of(Fields& f, CaseValue& value);

struct SwitchCaseCount {
  std::vector<CaseValue> values;  // All that lead to one block.
  uint64_t invocations = 0;

  void fields(Fields& f) {
    f.key("values", values);
    f.key("invocations", invocations);
  }
};

enum class BranchKind { kIf, kLoop, kSwitch };
inline EnumNames names_of(BranchKind) { return {"if", "loop", "switch"}; }

struct BranchCount {
  BlockPlace place;
  BranchKind kind = BranchKind::kIf;
  uint64_t invocations = 0;
  uint64_t taken = 0;
  uint64_t visits = 0;  // By subgroups.
  Measured<double> divergent_fraction;
  Measured<double> idle_fraction;
  std::optional<double> trips;         // Of a loop that was entered.
  std::vector<SwitchCaseCount> cases;  // Of a switch.

  void fields(Fields& f) {
    place.fields(f);
    f.key("kind", kind);
    f.key("invocations", invocations);
    f.key("taken", taken);
    f.key("visits", visits);
    f.key("divergent_fraction", divergent_fraction);
    f.key("idle_fraction", idle_fraction);
    if (kind == BranchKind::kLoop) f.key("trips", trips);
    if (kind == BranchKind::kSwitch) f.key("cases", cases);
  }
};

struct LoopCount {
  BlockPlace place;
  uint64_t entries = 0;
  uint64_t iterations = 0;
  std::optional<double> trips;  // Iterations for each entry.

  void fields(Fields& f) {
    place.fields(f);
    f.key("entries", entries);
    f.key("iterations", iterations);
    f.key("trips", trips);
  }
};

struct BlockCount {
  BlockPlace place;
  uint64_t invocations = 0;
  uint64_t instructions = 0;

  void fields(Fields& f) {
    place.fields(f);
    f.key("invocations", invocations);
    f.key("instructions", instructions);
  }
};

struct LineCount {
  uint32_t line = 0;
  uint64_t invocations = 0;
  double share = 0;  // Of all executed SPIR-V instructions.

  void fields(Fields& f) {
    f.key("line", line);
    f.key("invocations", invocations);
    f.key("share", share);
  }
};

struct SourceCounts {
  std::string file;
  std::optional<std::string> text;  // If the SPIR-V has it.
  std::vector<LineCount> lines;

  void fields(Fields& f) {
    f.key("file", file);
    f.key("text", text);
    f.key("lines", lines);
  }
};

struct BranchesResult : InstrumentedResult {
  uint32_t subgroup_size = 0;
  std::vector<BranchCount> branches;
  std::vector<LoopCount> loops;
  std::vector<BlockCount> blocks;
  std::vector<SourceCounts> sources;

  void fields(Fields& f) {
    InstrumentedResult::fields(f);
    f.key("subgroup_size", subgroup_size);
    f.key("branches", branches);
    f.key("loops", loops);
    f.key("blocks", blocks);
    f.key("sources", sources);
  }
};

}  // namespace vkr
