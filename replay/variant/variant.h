#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/format/shader.h"
#include "replay/variant/recipe.h"

namespace vkr {

// "NAME=VALUE".
struct Assignment {
  std::string name;
  std::string value;
  bool operator==(const Assignment&) const = default;
};

// What the user changes. Left empty, it is the captured shader.
struct VariantSpec {
  enum Source { kCaptured, kSpirv, kGlsl, kEdited };

  Source source = kCaptured;
  Path file;
  std::vector<Assignment> defines;        // Without another source, they apply to the edited one.
  std::vector<Assignment> specs;          // By id or name.
  std::vector<Assignment> pushes;         // By offset or name.
  std::optional<uint32_t> subgroup_size;  // 0 lets the driver choose.
  std::optional<Groups> groups;
  std::string groups_formula;  // In place of `groups`: of groups_x, groups_y and groups_z.
  bool as_it_is = false;       // Without the additions of the editable source.

  bool with_lines = false;  // Compiled with -g; the captured shader too, from its unedited source.

  bool operator==(const VariantSpec&) const = default;
  bool empty() const { return *this == VariantSpec(); }
  bool uses_edits() const { return source == kEdited || (source == kCaptured && !defines.empty()); }
  // As command-line options.
  std::string label() const;
};

inline std::vector<VariantSpec> or_edited(const std::vector<VariantSpec>& variants) {
  return variants.empty() ? std::vector<VariantSpec>{{VariantSpec::kEdited}} : variants;
}

// Makes shaders of variants, from the editable source as it was when first needed.
// Several threads may call make() at a time.
class VariantMaker {
 public:
  // `compiler` is --compiler, or empty.
  VariantMaker(const CaptureFolder& folder, std::string compiler);

  const Shader& captured() const { return captured_; }
  // In place of the capture's own, before any variant is made.
  void use_source(EditableSource source) { source_ = std::move(source); }
  // For a command that reports a module past SPIR-V's limits itself, and runs none that is invalid.
  void accept_past_limits() { past_limits_ = true; }
  // Null if the capture has none.
  const EditableSource* source();
  // Throws, naming the cause, for a variant that does not compile, is invalid, or does not fit.
  Shader make(const VariantSpec& spec);
  // The text of each --glsl file and of its includes, as it was compiled.
  const SourceTree& files_read() const { return files_read_; }

 private:
  // What depends on the source and the definitions alone.
  struct Code {
    Words spirv;
    std::vector<std::string> notes;
  };

  const Code& code_for(const VariantSpec& spec);
  const Compiler* compiler_for(const Recipe& recipe, std::vector<std::string>& notes);
  Words compile_edited(const VariantSpec& spec, std::vector<std::string>& notes);
  Words compile_file(const VariantSpec& spec, std::vector<std::string>& notes);

  const CaptureFolder& folder_;
  std::string given_compiler_;
  Shader captured_;
  bool past_limits_ = false;
  std::mutex mutex_;
  std::optional<EditableSource> source_;
  std::map<Tool, Compiler> compilers_;
  std::map<std::string, Code> codes_;
  SourceTree files_read_;
};

}  // namespace vkr
