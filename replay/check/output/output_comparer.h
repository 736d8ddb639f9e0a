// Compares the memory that one run has left with the application's output.
#pragma once

#include "replay/check/output/output_list.h"
#include "replay/model/output_check.h"
#include "replay/worker/replayer.h"

namespace vkr {

class OutputComparer {
 public:
  // `output` holds the bytes that `original` writes. Tolerances apply to those bytes only.
  // If integers and floats share memory, this runs `original` to tell them apart.
  OutputComparer(Replayer& replayer, const Program& original, const Coverage& output,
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
    // The offsets in these two count from the start of the view.
    RangeSet bytes;
    RangeSet integers;  // Those of `bytes` that hold integers, although `type` is a float type.
    std::optional<ListLayout> unordered;
  };

  // Divides `all_bytes` among the views, and returns those that lie in none.
  Coverage add_parts(const std::vector<const View*>& views, const Coverage& all_bytes,
                     const Coverage& integers, const CheckOptions& options);
  // Whether no tolerance applies to the part.
  bool is_exact(const Part& part) const;
  // Compares the part in the given list, or else in the replayer's memory.
  OutputCheck compare_part(const Part& part, const OutputList* list) const;
  OutputCheck compare_as_list(const Part& part, OutputList list) const;
  OutputList read_list(const Part& part, ListLayout layout) const;
  // Returns the --unordered option with which the part would pass, or an empty string.
  std::string suggest_unordered(const Part& part) const;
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

// The element type that --type gives for the binding, if any.
std::optional<Scalar> given_type(const spirv::Resource& resource, const CheckOptions& options);

// Leaves out the options that name none of the shader's outputs, and so are meant for other
// dispatches.
CheckOptions options_known_to(const Shader& shader, CheckOptions options);

}  // namespace vkr
