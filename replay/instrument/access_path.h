// Works out which memory each load, store and atomic operation of a shader accesses.
#pragma once

#include "replay/instrument/instrumenter.h"

namespace vkr {

// The layout in memory of a cooperative matrix that is loaded or stored.
struct MatrixLayout {
  // The id of the instruction's Stride operand, which counts in units of `unit_bytes`.
  uint32_t stride = 0;
  // The size of the type that the instruction's pointer points to.
  uint64_t unit_bytes = 0;
  // The number of rows, or of columns if the layout is column-major.
  uint64_t lines = 0;
  // The size of one such row or column.
  uint64_t line_bytes = 0;

  // The start and the stride must be multiples of this, by
  // VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986.
  uint64_t alignment_bytes() const { return line_bytes < 16 ? line_bytes : 16; }
};

// One memory access, as a root pointer and the access-chain indices that lead from it to the data.
struct AccessPath {
  struct Step {
    // The declaration of the composite type that this step indexes.
    spirv::Instruction composite;
    // The id of the index.
    uint32_t index = 0;
    // The name of the composite, such as "data[].qs".
    std::string name;
    // The distance between the composite's elements. It has no meaning for a struct.
    uint64_t stride_bytes = 0;
  };

  // The index of the accessing instruction in Module::instructions().
  size_t place = 0;
  // The word of that instruction that holds the pointer.
  size_t word = 0;
  bool read = false;
  bool written = false;
  // The id of the pointer that the steps start from.
  uint32_t root = 0;
  std::vector<Step> steps;
  // The id of the type that is accessed.
  uint32_t pointee = 0;
  // The distance from the first byte of the access to its end, including any padding between.
  uint64_t size_bytes = 0;
  // The name of the accessed data, for messages.
  std::string name;
  // The binding, if the root is a bound buffer. Otherwise it is null.
  const spirv::Resource* buffer = nullptr;
  // True if the first step chooses a descriptor from an array of descriptors.
  bool picks_descriptor = false;
  // This is set if the access loads or stores a cooperative matrix of a known layout.
  std::optional<MatrixLayout> matrix;
  // True if emit_span() gives all of the accessed bytes. If it is false, as for a tensor load, the
  // size is unknown and the span gives only the start.
  bool exact = true;
};

// Returns every memory access, except those in blocks that constant conditions make unreachable.
std::vector<AccessPath> find_accesses(const Analysis& analysis);

// Names the reachable instructions that may access buffers or shared memory in a way that
// find_accesses() does not describe.
std::set<std::string> find_unknown_accesses(const Analysis& analysis);

// Names the accessed memory in words that do not depend on the shader's own names and ids, such as
// "set 0 binding 1" or "shared memory".
std::string memory_text(const Analysis& analysis, const AccessPath& path);

// Whether robust buffer access makes it legal for this access to a bound buffer to lie outside the
// bound range.
bool may_leave_range(const Analysis& analysis, const Capture& capture, const AccessPath& path);

// Makes the shader store zeros to those buffers whose memory it never reads. A check that needs
// only addresses or control flow does this, because the driver then drops the arithmetic that fed
// the stores, and compiles the shader many times faster.
void store_zeros_as_output(Instrumenter& instrumenter, const Analysis& analysis,
                           const Capture& capture);

// Emits code that converts an index of any integer type to a 32-bit unsigned value, and returns its
// id. An index that does not fit saturates at UINT32_MAX.
uint32_t emit_index(Instrumenter& instrumenter, const Analysis& analysis, uint32_t index);
// Emits code that adds to `start` the position in ScalarLayout of what an access chain selects from
// `type`, and returns its id. The id 0 stands for the position 0.
uint32_t emit_scalar_offset(Instrumenter& instrumenter, const Analysis& analysis, uint32_t type,
                            const Words& indices, uint32_t start = 0);
// The ids of two 32-bit byte offsets. They saturate at UINT32_MAX instead of wrapping.
struct Span {
  uint32_t begin;
  uint32_t end;
};
// Emits code that computes which bytes an access covers. The offsets count from the start of the
// root, or from the start of the descriptor's range if the root is a bound buffer.
Span emit_span(Instrumenter& instrumenter, const Analysis& analysis, const AccessPath& path);

// The size of a buffer descriptor's range. It saturates at UINT32_MAX.
uint32_t bound_bytes(const View& view);

// Holds one number, such as a size, for each descriptor of each bound buffer, so that instrumented
// code can look it up.
class DescriptorTable {
 public:
  // `number_of` gives each descriptor's number. Null and missing descriptors get `absent`.
  DescriptorTable(Instrumenter& instrumenter, const Analysis& analysis, const Capture& capture,
                  uint32_t absent, const std::function<uint32_t(const View&)>& number_of);

  // Emits code that finds the number of the descriptor that `path` accesses, and returns its id.
  uint32_t emit_lookup(const AccessPath& path);
  // The number of descriptors that the table has for the binding.
  uint32_t count(const spirv::Resource* buffer) { return numbers_[buffer].size(); }

 private:
  Instrumenter& instrumenter_;
  const Analysis& analysis_;
  uint32_t absent_;
  std::map<const spirv::Resource*, Words> numbers_;
  // The index in the report buffer at which each descriptor array's numbers start.
  std::map<const spirv::Resource*, uint32_t> table_starts_;
};

}  // namespace vkr
