// Gives the bindings of a capture the contents that the options of `create` name.
#pragma once

#include "replay/application/captures/derived_capture.h"
#include "replay/model/result.h"
#include "replay/source/variant.h"

namespace vkr {

// Each list has the values of the option of that name.
struct BindingOptions {
  std::vector<Assignment> buffers;
  std::vector<Assignment> images;
  std::vector<Assignment> formats;
  std::vector<Assignment> samplers;
  std::vector<Assignment> expected;
};

// For a new capture. Each buffer and each image gets a region of its own.
void add_bindings(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                  Notes& notes);

// For a capture that has its bindings already.
void replace_inputs(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                    Notes& notes);
void replace_outputs(DerivedCapture& derived, const Shader& shader, const BindingOptions& options,
                     Notes& notes);

}  // namespace vkr
