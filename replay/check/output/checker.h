// The output check, which decides whether a shader produces the application's output. It has three
// steps: it compares values, compares the bytes that are stored to (the footprint), and runs with
// the output overwritten beforehand (poisoned). docs/checks.md explains them.
#pragma once

#include "replay/check/output/output_comparer.h"
#include "replay/worker/footprint.h"
#include "replay/worker/poison.h"

namespace vkr {

class Checker {
 public:
  // Checks the captured shader. Its footprint and its outputs are the reference for checking
  // variants.
  Checker(Replayer& replayer, const Program& original, const CheckOptions& options);

  const Footprint& footprint() const { return footprint_; }
  const OutputCheck& original_check() const { return original_runs_.worst; }
  OutputCheck check(const Program& variant);
  // Runs the program once and compares only its values. This is meant for a program that differs
  // from the captured shader only by instrumentation.
  OutputCheck check_once(const Program& program);
  // The same, but `stale` bytes do not start with the answer. See MemoryEffects::stale. This rules
  // out most wrong candidates of a search, and compiles nothing.
  OutputCheck check_briefly(const Program& program, const Coverage& stale);
  // Returns the memory effects of the captured shader. A variant that passes the check has the same
  // effects.
  MemoryEffects effects();

 private:
  // The worst result of several runs of one program, and the fingerprints of their distinct
  // outputs.
  struct Runs {
    OutputCheck worst{OutputVerdict::kBitExact};
    std::set<std::string> fingerprints;
  };

  Coverage bytes_to_compare(const Program& program) const;
  // Runs the program at least `count` times and adds the results to `runs`. If the runs are quick,
  // it makes up to four times as many.
  void run_and_compare(const Program& program, int count, Runs& runs);
  void check_original();
  // Turns `differs` into `not-checked` if the device's subgroup size may be the cause.
  void excuse_subgroup_size(const Program& program, OutputCheck& check) const;
  // `rewritten` holds the bytes outside the output to which the variant stores the values that they
  // already have. check_on_kept_bytes() finds them.
  OutputCheck check_on_kept_bytes(const Program& variant, Coverage& rewritten);
  void check_dropped_bytes(const Program& variant, const Coverage& rewritten, OutputCheck& check);
  // These describe how the variant's stores differ from the captured shader's. They return an empty
  // string if the stores match.
  std::string compare_stray_stores(const Footprint& variant);
  std::string compare_footprints(const Program& variant, const Footprint& footprint,
                                 Coverage& rewritten);
  // Whether the variant is right, and leaves the bytes of `where` as they are, whatever they hold.
  bool keeps_values(const Program& variant, const Coverage& where);
  // Whether the last run gave an output that the captured shader gives too.
  bool gave_original_output() const;
  const Coverage& poisonable_bytes();
  void run_poisoned(const Program& program, const Coverage& where, Poison poison);

  Replayer& replayer_;
  const Program& original_;
  Footprint footprint_;
  Coverage output_;
  OutputComparer comparer_;
  Runs original_runs_;
  std::optional<Coverage> poisonable_bytes_;
  // Those of the captured shader. They are looked for only once a variant has some.
  std::optional<StrayStoresByBinding> stray_stores_;
};

}  // namespace vkr
