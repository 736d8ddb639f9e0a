// Judges the memory that one run has left against the application's own.
#pragma once

#include "replay/engine/replayer.h"

namespace vkr {

// From best to worst.
enum class OutputVerdict { kBitExact, kWithinTolerance, kNotChecked, kNondeterministic, kDiffers };

struct Mismatch {
  const View* view = nullptr;
  std::string name;
  Scalar type = Scalar::kUnknown;
  measure::Difference difference;
};

struct Check {
  OutputVerdict verdict = OutputVerdict::kNotChecked;
  std::string reason;
  std::vector<Mismatch> mismatches;
  uint64_t runs = 0;

  bool passed() const { return verdict <= OutputVerdict::kWithinTolerance; }
};

class OutputComparer {
 public:
  // `output`: the bytes that `original` writes. Tolerances apply there, and nowhere else.
  OutputComparer(Replayer& replayer, const Shader& original, const Coverage& output,
                 const CheckOptions& options);

  // Of the regions that `watched` touches. Equal for equal contents.
  std::string fingerprint(const Coverage& watched) const;
  Check judge(const Coverage& watched) const;

 private:
  // The part of the output that belongs to one binding.
  struct Part {
    const View* view;
    std::string name;
    Scalar type;
    bool typed_by_user;
    RangeSet bytes;  // From the start of the view.
  };

  void judge_part(const Part& part, Check& check) const;
  std::string find_stray_bytes(size_t region) const;

  Replayer& replayer_;
  const Shader& original_;
  Coverage output_;
  measure::Tolerance tolerance_;
  std::vector<Part> parts_;
  bool writes_floats_ = false;
};

}  // namespace vkr
