// The folder that VKREPLAY_REPLACE names, through which the layer runs a variant in an application.
#pragma once

#include "common/format/replace_folder.h"
#include "replay/application/dispatch_checks.h"
#include "replay/store/set_variants.h"

namespace vkr {

// What runs in place of one of the application's shaders.
struct ReplacedShader {
  Words spirv;  // Before any rewrite.
  std::vector<RuledVariant> rules;
  uint64_t push_bytes = 0;              // How much of the push constants either shader declares.
  std::vector<size_t> address_offsets;  // Where the push constants hold device addresses.
  // What the options call things: the captured shader's bindings, and the variant's constants.
  spirv::Names names;
};

// New code alone replaces every pipeline of the shader, as a rebuild would. New constants apply
// only to the captured pipelines, and a new grid or push constants only to the captured dispatches.
class Replacements {
 public:
  // The set must keep its makers (see keep_maker()), so that the SPIR-V here is the SPIR-V that was
  // checked.
  Replacements(const SetVariants& set, const VariantSpec& spec);

  void write(const Path& folder) const;
  // The rule that the layer follows for such a dispatch, or null.
  const RuledVariant* find(const ShapeKey& shape, ByteView pushed) const;
  // What tells two values of a replaced shader's push constants apart. A device address differs
  // from run to run, so only its alignment counts, and whether it is null.
  Bytes significant_bytes(const std::string& shader, ByteView pushed) const;
  const spirv::Names& names(const std::string& shader) const { return shaders_.at(shader).names; }

 private:
  std::map<std::string, ReplacedShader> shaders_;  // By the hash of the application's shader.
};

// `rule` must run the variant as it was before its rewrites. This gives it their code, guard and
// grid.
void add_rewrites(ShaderRule& rule, const Capture& capture, const Shader& variant);

// Throws if the variant changes the grid of an indirect dispatch, which the layer cannot do.
void expect_replaceable_grid(const CaptureFolder& folder, const VariantSpec& spec);

// Whether the layer, given this folder, can turn a dispatch of `original` into one of `replaced`.
bool is_replacement_of(const Path& folder, const ShapeKey& original, const ShapeKey& replaced);

}  // namespace vkr
