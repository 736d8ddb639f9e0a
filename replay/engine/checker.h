// The output check, which decides whether a shader produces the application's output. It has three
// steps: it compares values, compares the bytes that are stored to (the footprint), and runs with
// the output overwritten beforehand (poisoned). docs/measuring.md explains them.
#pragma once

#include "replay/engine/footprint.h"
#include "replay/engine/output_comparer.h"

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
  OutputCheck check_on_kept_bytes(const Program& variant);
  void check_dropped_bytes(const Program& variant, OutputCheck& check);
  // Describes how the variant's footprint differs from the captured shader's. Returns an empty
  // string if they match.
  std::string compare_footprints(const Footprint& variant) const;
  const Coverage& poisonable_bytes();
  // Runs the program with the bytes of `where` set to `poison`. If `poison` has no value, the
  // lowest bit of each 4-byte word is flipped instead.
  void run_poisoned(const Program& program, const Coverage& where, std::optional<uint8_t> poison);

  Replayer& replayer_;
  const Program& original_;
  Footprint footprint_;
  Coverage output_;
  OutputComparer comparer_;
  Runs original_runs_;
  std::optional<Coverage> poisonable_bytes_;
};

}  // namespace vkr
