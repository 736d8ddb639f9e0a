#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/capture_folder.h"
#include "common/shader.h"

namespace vkr {

// "NAME=VALUE".
struct Assignment {
  std::string name;
  std::string value;
  bool operator==(const Assignment&) const = default;
};

// What the user changes. Left empty, it is the captured shader.
struct VariantSpec {
  enum Source { kCaptured, kSpirv };

  Source source = kCaptured;
  Path file;
  std::vector<Assignment> specs;          // By id or name.
  std::vector<Assignment> pushes;         // By offset or name.
  std::optional<uint32_t> subgroup_size;  // 0 lets the driver choose.
  std::optional<Groups> groups;

  bool operator==(const VariantSpec&) const = default;
  bool empty() const { return *this == VariantSpec(); }
  // As command-line options.
  std::string label() const;
};

// Throws, naming the cause, for a variant that is invalid or does not fit the capture.
Shader make_variant(const CaptureFolder& folder, const Shader& original, const VariantSpec& spec);

}  // namespace vkr
