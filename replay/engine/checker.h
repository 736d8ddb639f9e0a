// The output check. docs/measuring.md explains its three steps.
#pragma once

#include "replay/engine/footprint.h"
#include "replay/engine/output_comparer.h"

namespace vkr {

class Checker {
 public:
  // Checks the captured shader, which is also how it learns what to expect of variants.
  Checker(Replayer& replayer, const Program& original, const CheckOptions& options);

  const Footprint& footprint() const { return footprint_; }
  const Check& original_check() const { return original_runs_.worst; }
  Check check(const Program& variant);
  // The first step only, on one run: for a program that differs by instrumentation.
  Check check_once(const Program& program);
  // What the captured shader, and any variant that passes, does to memory.
  MemoryEffects effects();

 private:
  struct Runs {
    Check worst{OutputVerdict::kBitExact};
    std::set<std::string> fingerprints;
  };

  Coverage watched(const Program& program) const;
  // Adds at least `count` runs to `runs`, and up to four times as many while they are quick.
  void run_plainly(const Program& program, int count, Runs& runs);
  void check_original();
  Check check_on_kept_bytes(const Program& variant);
  void check_dropped_bytes(const Program& variant, Check& check);
  std::string compare_footprints(const Footprint& variant) const;
  const Coverage& poisonable();
  // With no `poison`, only the lowest bit of each word is changed.
  void run_poisoned(const Program& program, const Coverage& where, std::optional<uint8_t> poison);

  Replayer& replayer_;
  const Program& original_;
  Footprint footprint_;
  Coverage output_;
  OutputComparer judge_;
  Runs original_runs_;
  std::optional<Coverage> poisonable_;
};

}  // namespace vkr
