// Treats the output in a binding as a list whose order means nothing, for --unordered.
#pragma once

#include "common/format/shader.h"
#include "replay/worker/region_memory.h"

namespace vkr {

// Where the elements of a list lie in a binding.
struct ListLayout {
  uint64_t start = 0;  // The bytes before this offset, such as a count, are not part of the list.
  uint64_t element_bytes = 0;
};

// Returns the layout of the array that ends the binding's block. If there is no such array, the
// elements are values of `type`.
ListLayout declared_list(const Shader& shader, const spirv::Resource& resource, Scalar type);

// A copy of one binding's output after a run, beside the application's.
class OutputList {
 public:
  // `written` holds the output, as offsets from the start of the view.
  OutputList(RegionMemory& region, Range view, const RangeSet& written, ListLayout layout);

  // A quick test that fails for nearly all lists that are not equal as multisets.
  bool has_equal_byte_sum() const;
  // Moves each element of actual() to the place of its counterpart in expected().
  void reorder(Scalar type, bool approximate);

  // Both begin at the start of the view. Bytes that are not output are zero.
  ByteView expected() const { return expected_; }
  ByteView actual() const { return actual_; }

 private:
  uint64_t element_bytes_;
  RangeSet elements_;  // The whole elements that have output in them.
  Bytes expected_;
  Bytes actual_;
};

}  // namespace vkr
