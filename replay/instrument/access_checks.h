// Checks each index, each access to a bound buffer, and each cooperative matrix as the shader runs.
#pragma once

#include "replay/instrument/access_path.h"
#include "replay/instrument/rules.h"

namespace vkr {

class AccessChecks {
 public:
  // With `confine`, an index that is out of bounds is also brought back, which changes the result.
  AccessChecks(const Analysis& analysis, const Capture& capture, bool confine);

  InstrumentedShader instrument(const std::string& compiler);
  std::vector<Finding> read(const Words& report) const;
  size_t checks() const { return sites_.size(); }
  // Accesses of which only the start is checked.
  size_t partly_checked() const { return partly_checked_; }

 private:
  enum Kind { kIndex, kRange, kMatrixEnd, kMatrixStride, kMatrixAddress };
  struct Site {
    Kind kind;
    size_t place;
    std::string name;
    bool written;
    uint32_t word;
    bool permitted;
  };

  void add(Kind kind, const AccessPath& path, const std::string& name, uint32_t value,
           uint32_t limit);
  uint32_t length_of(const AccessPath& path, size_t step);
  void check_path(const AccessPath& path);
  void check_matrix(const AccessPath& path, const Span& span);
  void check_component(size_t place);

  const Analysis& analysis_;
  const Capture& capture_;
  bool confine_;
  Probe probe_;
  DescriptorTable sizes_;
  DescriptorTable misalignments_;
  uint32_t report_function_ = 0;
  std::vector<Site> sites_;
  std::map<size_t, Words> confined_;
  size_t partly_checked_ = 0;
};

}  // namespace vkr
