// A variant is the captured dispatch with changes to its code, constants or grid. This file
// describes variants, and builds the shader for each.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/format/shader.h"
#include "replay/source/recipe.h"
#include "replay/spirv/rewrite/rewrite.h"

namespace vkr {

struct Description;

// An argument of the form NAME=VALUE.
struct Assignment {
  std::string name;
  std::string value;
  bool operator==(const Assignment&) const = default;
};

// Where a variant's SPIR-V comes from. By default it is the captured one.
struct VariantCode {
  enum Source { kCaptured, kSpirv, kGlsl, kEdited };

  Source source = kCaptured;
  // The file to read, if `source` is kSpirv or kGlsl.
  Path file;
  // Macros to define. If no other source is chosen, they apply to the editable source.
  std::vector<Assignment> defines;
  // If true, `file` is used without the run-time additions that the editable source's recipe lists.
  bool as_it_is = false;
  // If true, the source is compiled with -g for line information. The captured shader is then
  // recompiled too, from its unedited source.
  bool with_lines = false;
  // If true, the source is compiled only to read its names, without optimisation.
  bool for_names = false;
  // If true, `file` is from the application's build. If it has no float controls, it gets those of
  // the captured shader, which the application must have added at run time.
  bool is_from_build = false;

  bool operator==(const VariantCode&) const = default;
  bool uses_edits() const { return source == kEdited || (source == kCaptured && !defines.empty()); }
  // Whether its SPIR-V comes from a compiler that we run.
  bool is_compiled() const { return uses_edits() || source == kGlsl; }
};

// What a variant sets, in place of what the application has set.
struct VariantSettings {
  // Specialization constants, each named by its id or its name.
  std::vector<Assignment> specs;
  // Push constants, each named by its byte offset or its name.
  std::vector<Assignment> pushes;
  // The required subgroup size. A value of 0 lets the driver choose.
  std::optional<uint32_t> subgroup_size;
  std::optional<Groups> groups;
  // An alternative to `groups`: a formula in the captured groups_x, groups_y and groups_z.
  std::string groups_formula;
  // In place of a workgroup size that is fixed in the SPIR-V.
  std::optional<Groups> workgroup_size;

  bool operator==(const VariantSettings&) const = default;
  bool empty() const { return *this == VariantSettings(); }
};

// The changes that the user or a search asks for. A default VariantSpec is the captured shader.
// Different requests can give the same variant; content_id() of the Shader tells.
struct VariantSpec {
  VariantCode code;
  VariantSettings settings;
  std::vector<Rewrite> rewrites;  // Of that code with those settings.

  // The rest is for a variant that takes the place of steps of a sequence.
  // What each binding of the shader is bound to: STEP:BINDING, or NAME:BYTES for new memory.
  std::vector<Assignment> binds;
  // The step whose shader, constants, grid and bindings are the defaults.
  std::optional<uint32_t> base_step;
  // The shaders that run after this one.
  std::vector<VariantSpec> then;

  bool operator==(const VariantSpec&) const = default;
  bool empty() const { return *this == VariantSpec(); }
  // Describes the variant by the command-line options that ask for it.
  std::string label() const;
};

// Returns `variants`, or the edited source if the user named none.
inline std::vector<VariantSpec> or_edited(const std::vector<VariantSpec>& variants) {
  return variants.empty() ? std::vector<VariantSpec>{{{VariantCode::kEdited}}} : variants;
}

// Builds the shader for each variant. The editable source is read once, when it is first needed.
// Several threads may call make() at the same time.
class VariantMaker {
 public:
  // `compiler` is the value of --compiler, or empty.
  VariantMaker(const CaptureFolder& folder, std::string compiler);

  const Shader& captured() const { return captured_; }
  // Uses `source` in place of the capture's editable source. Call it before any variant is made.
  void use_source(EditableSource source);
  // Likewise for the names from that source.
  void use_names(const spirv::Names& names);
  // Constants that have no name get those of the description that fits.
  void use_descriptions(const std::vector<Description>& descriptions);
  // Without one, the rewrite `unroll` needs its hints as its value.
  void use_hint_finder(HintFinder finder) { find_hints_ = std::move(finder); }
  // Skips validation for a module that exceeds SPIR-V's limits. The caller must report such a
  // module itself, and must not run it.
  void accept_past_limits() { accepts_past_limits_ = true; }
  // Returns the editable source, or null if the capture has none.
  const EditableSource* source();
  // Throws if the variant does not compile, is invalid, or does not fit the capture. The error says
  // which. Stripped SPIR-V gets the captured shader's names. If `spec` sets a constant by its name,
  // or with `needs_own_names`, a variant from source gets the names that are in that source now.
  Shader make(const VariantSpec& spec, bool needs_own_names = false);
  // The same, for a variant that gets bindings of its own. It need not fit the capture.
  Shader make_unbound(const VariantSpec& spec, bool needs_own_names);
  // The text of each --glsl file and of the files that it includes, as they were compiled.
  const SourceTree& files_read() const { return files_read_; }

 private:
  // The part of a variant that depends only on its source and macros. It is cached, so variants
  // that differ only in their constants are compiled once.
  struct Code {
    Words spirv;
    std::vector<std::string> notes;
  };

  Shader rewritten(const Shader& shader, const VariantSpec& spec);
  const Code& code_for(const VariantCode& spec);
  bool is_same_without_defines(const VariantCode& spec, const Words& words);
  const Compiler* compiler_for(const Recipe& recipe, std::vector<std::string>& notes);
  Words compile_edited(const VariantCode& spec, std::vector<std::string>& notes);
  Words compile_file(const VariantCode& spec, std::vector<std::string>& notes);

  const CaptureFolder& folder_;
  std::string given_compiler_;
  Shader captured_;
  bool has_source_names_;
  HintFinder find_hints_;
  bool accepts_past_limits_ = false;
  std::mutex mutex_;
  std::optional<EditableSource> source_;
  std::map<Tool, Compiler> compilers_;
  std::map<std::string, Code> codes_;
  std::map<std::string, Shader> rewritten_;  // By label.
  SourceTree files_read_;
};

}  // namespace vkr
