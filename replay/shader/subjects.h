// The shaders that `stats` compiles: captured ones, or bare SPIR-V files.
#pragma once

#include "common/error.h"
#include "common/selector.h"
#include "replay/shader/variant.h"

namespace vkr {

struct Subject {
  Path path;
  std::string key;              // Its path below the folder, by which it is found in a baseline.
  Capture capture;              // For a bare file, only what a pipeline needs.
  std::vector<Shader> shaders;  // Its own, and then each variant.
  std::optional<Error> error;
};

struct Subjects {
  bool is_one = false;
  std::vector<Subject> list;
  std::vector<std::string> notes;
};

Subjects load_subjects(const Path& path, const std::vector<VariantSpec>& variants,
                       const Selector& selector, const std::string& compiler);

}  // namespace vkr
