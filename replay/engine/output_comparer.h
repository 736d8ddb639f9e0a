// Compares the memory that one run has left with the application's output.
#pragma once

#include "replay/engine/replayer.h"
#include "replay/results/output_check.h"

namespace vkr {

class OutputComparer {
 public:
  // `output` holds the bytes that `original` writes. Tolerances apply to those bytes only.
  OutputComparer(Replayer& replayer, const Shader& original, const Coverage& output,
                 const CheckOptions& options);

  // Returns a fingerprint of the regions in which `coverage` has bytes. Equal contents give equal
  // fingerprints, and contents that match the application's give an empty one.
  std::string fingerprint(const Coverage& coverage) const;
  OutputCheck compare(const Coverage& coverage) const;

 private:
  // The part of the output that belongs to one binding.
  struct Part {
    const View* view;
    std::string name;
    Scalar type;
    bool typed_by_user;
    RangeSet bytes;  // The offsets count from the start of the view.
  };

  void compare_part(const Part& part, OutputCheck& check) const;
  // Describes the differences in a region that lie outside the captured shader's output. Returns an
  // empty string if there are none.
  std::string find_stray_bytes(size_t region) const;

  Replayer& replayer_;
  const Shader& original_;
  Coverage output_;
  measure::Tolerance tolerance_;
  std::vector<Part> parts_;
  bool writes_floats_ = false;
};

}  // namespace vkr
