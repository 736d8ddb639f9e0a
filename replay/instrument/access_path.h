// Where a load, a store or an atomic goes.
#pragma once

#include "replay/instrument/probe.h"

namespace vkr {

// How a cooperative matrix lies in memory.
struct MatrixLayout {
  uint32_t stride = 0;  // An id; it counts in units.
  uint64_t unit_bytes = 0;
  uint64_t lines = 0;  // Rows, or columns.
  uint64_t line_bytes = 0;

  // VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986.
  uint64_t alignment_bytes() const { return line_bytes < 16 ? line_bytes : 16; }
};

struct AccessPath {
  struct Step {
    spirv::Instruction composite;  // Its type.
    uint32_t index = 0;            // An id.
    std::string name;              // Of the composite, as "data[].qs".
    uint64_t stride_bytes = 0;     // Unless it is a struct.
  };

  size_t place = 0;
  size_t word = 0;  // That has the pointer.
  bool read = false;
  bool written = false;
  uint32_t root = 0;  // The pointer that the steps start from.
  std::vector<Step> steps;
  uint32_t pointee = 0;
  uint64_t size_bytes = 0;  // From its first byte to its last.
  std::string name;
  const spirv::Resource* buffer = nullptr;  // If the root is a bound buffer.
  bool picks_descriptor = false;            // The first step does.
  std::optional<MatrixLayout> matrix;
  // The bytes are just those of emit_span(). Else they only include them, as for a tensor.
  bool exact = true;
};

// Every access of the blocks that constants do not rule out.
std::vector<AccessPath> find_accesses(const Analysis& analysis);

// These give ids of 32-bit values, which stop at the largest rather than wrap.
uint32_t emit_index(Probe& probe, const Analysis& analysis, uint32_t index);
struct Span {
  uint32_t begin;
  uint32_t end;
};
// In bytes, from the start of the root or of the descriptor's range.
Span emit_span(Probe& probe, const Analysis& analysis, const AccessPath& path);

// A number for each descriptor of each bound buffer, which instrumented code can look up.
class DescriptorTable {
 public:
  DescriptorTable(Probe& probe, const Analysis& analysis, const Capture& capture, uint32_t absent,
                  const std::function<uint32_t(const View&)>& number_of);

  uint32_t emit_lookup(const AccessPath& path);
  uint32_t count(const spirv::Resource* buffer) { return numbers_[buffer].size(); }

 private:
  Probe& probe_;
  const Analysis& analysis_;
  uint32_t absent_;
  std::map<const spirv::Resource*, Words> numbers_;
  std::map<const spirv::Resource*, uint32_t> places_;
};

}  // namespace vkr
