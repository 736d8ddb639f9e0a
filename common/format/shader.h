// A compute shader together with the state that it is dispatched with.
#pragma once

#include "common/format/capture.h"
#include "common/format/expression.h"
#include "common/format/sequence.h"
#include "common/spirv/names.h"

namespace vkr {

struct Pass;
struct Shader;

// One rewrite that a shader has had.
struct AppliedRewrite {
  std::string name;
  std::string value;    // As --rewrite takes it.
  std::string summary;  // What it did, in words.
  std::string hint;     // How to get the same effect in the source.
};

// What a shader's rewrites assume, and how it is dispatched. The formulas take the grid with which
// the shader would run without the rewrites.
struct Rewriting {
  std::vector<AppliedRewrite> steps;
  // The shader before the first of them. It is null for code that was read from a folder.
  std::shared_ptr<const Shader> original;
  // The bits of the push constants that must keep their values. It may be shorter than they are.
  Bytes push_mask;
  std::vector<Expression> conditions;
  std::vector<Expression> grid;  // The three counts. It is empty if the grid stays.
  // The 32-bit specialization constants that the rewrites have added, by id.
  std::map<uint32_t, Expression> constants;
  // True if some values are part of the code, so that it is of use only for those.
  bool folds_values = false;
  // False if other invocations make the accesses, or make them in another order or place.
  bool keeps_accesses = true;
};

// One way to run a captured dispatch: either as the application did, or as a variant.
struct Shader {
  // The name of the shader in messages and results.
  std::string label;
  Words spirv;
  PipelineState state;
  Groups groups{};
  Groups base_group{};
  Bytes push_constants;
  spirv::Interface interface;
  // Remarks for the user that came up while the shader was built.
  std::vector<std::string> notes;
  // From the shader's source. They stand in for the names that the SPIR-V lacks.
  spirv::Names names;
  // If there are any, the shader stands for these dispatches, and has no SPIR-V of its own. See
  // as_one_shader().
  std::vector<Pass> passes;
  // True if the SPIR-V was rewritten so that the device's subgroup size does not matter.
  bool has_emulated_subgroups = false;
  // True if it was rewritten so that it follows no device address outside the replay's memory.
  bool has_address_guard = false;

  Rewriting rewriting;

  bool is_rewritten() const { return !rewriting.steps.empty(); }
  const Shader& before_rewrites() const { return rewriting.original ? *rewriting.original : *this; }
  // Updates `interface`. Call it after changing the SPIR-V, the state or the names.
  void read_interface() {
    interface =
        spirv::read_interface(spirv::Module(spirv, label), state.entry_point, state.specialization);
    spirv::fill_in_names(interface, names);
  }

  // As binding_text(), with the binding's name if it has one: "set 0 binding 2 (data_d)".
  std::string describe_binding(uint32_t set, uint32_t binding, uint32_t element = 0) const {
    const spirv::Resource* resource = interface.find(set, binding);
    return binding_text(set, binding, element) +
           (resource == nullptr || resource->name.empty() ? "" : " (" + resource->name + ")");
  }
};

struct Pass : PassCapture {
  Shader shader;
};

// Returns a shader that runs the passes one after another. Its interface has the bindings of all,
// in sets that set_in_step() numbers. Its push constants are the words on which all agree.
Shader as_one_shader(std::string label, std::vector<Pass> passes);

// A hash of the code, the constants and the grid. Variants with the same one are the same.
std::string content_id(const Shader& shader);
// Whether the two have the same code, constants and grid.
bool is_same_dispatch(const Shader& a, const Shader& b);

// Whether `variant` is `captured` with rewrites that leave each invocation its own accesses. It
// then has no fault that `captured` lacks.
inline bool has_same_accesses(const Shader& variant, const Shader& captured) {
  return variant.rewriting.original && variant.rewriting.keeps_accesses &&
         is_same_dispatch(*variant.rewriting.original, captured);
}
// The shaders of the passes, or else the shader itself.
std::vector<const Shader*> shaders_of(const Shader& shader);

}  // namespace vkr
