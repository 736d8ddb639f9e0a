// Instruments a shader to check, as it runs, each index, each access to a bound buffer or an
// image, each load or store of a cooperative matrix, and the alignment of each device address.
#pragma once

#include "replay/instrument/access_path.h"
#include "replay/instrument/rules.h"

namespace vkr {

class AccessChecks {
 public:
  // With `clamp_indices`, an index that is out of bounds is also replaced by one within bounds.
  // That keeps the run from crashing, but it changes the shader's output.
  AccessChecks(const Analysis& analysis, const Capture& capture, bool clamp_indices);

  // Without `keep_output`, the shader compiles faster and may store zeros as its output.
  InstrumentedShader instrument(const std::string& compiler, bool keep_output);
  // The same checks, for a caller that adds more code to instrumenter() and then finishes the
  // shader. The output may be zeros. Loads in the callbacks of matrix instructions are left out,
  // because the driver compiles a copy of those for each element.
  void add_light_checks();
  Instrumenter& instrumenter() { return instrumenter_; }
  // Turns the report buffer of a run into one finding for each check that failed.
  std::vector<Finding> read(const Words& report) const;
  // The number of checks that instrument() added.
  size_t checks() const { return sites_.size(); }
  // The number of accesses whose size is unknown, so that only their start is checked.
  size_t partly_checked() const { return partly_checked_; }

 private:
  enum Kind { kIndex, kRange, kMatrixEnd, kMatrixStride, kMatrixAddress, kDeviceAddress, kTexel };
  // One check in the shader.
  struct Site {
    Kind kind;
    // The index of the checked instruction in Module::instructions().
    size_t place;
    // The name of the accessed memory, for messages.
    std::string name;
    bool written;
    // The index of the check's first word in the report buffer.
    uint32_t word;
    // True if robust buffer access makes a failure of this check legal.
    bool permitted;
    std::string memory;     // As memory_text() gives it.
    const char* axis = "";  // For kTexel.
  };

  // Emits a check of `value` against `limit`, which are both ids. Returns the id of the boolean
  // that says that it failed.
  uint32_t add(Kind kind, const AccessPath& path, const std::string& name, uint32_t value,
               uint32_t limit);
  void add_checks(bool with_callback_loads);
  uint32_t length_of(const AccessPath& path, size_t step);
  void check_path(const AccessPath& path);
  // Returns what add() gave for each of its checks.
  Words check_matrix(const AccessPath& path, const Span& span);
  void confine_matrix(const AccessPath& path, const Words& failures, Words& chain);
  void check_component(size_t place);
  void check_address(const AccessPath& path);
  void check_texels();

  const Analysis& analysis_;
  const Capture& capture_;
  bool clamp_indices_;
  Instrumenter instrumenter_;
  // The size of each descriptor's range, in bytes.
  DescriptorTable sizes_;
  // The offset of each descriptor's range in its allocation, modulo 16.
  DescriptorTable misalignments_;
  // The id of the added function that records a failed check.
  uint32_t report_function_ = 0;
  std::vector<Site> sites_;
  size_t partly_checked_ = 0;
};

}  // namespace vkr
