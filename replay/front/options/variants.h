// The options that describe variants.
#pragma once

#include "replay/front/options/command.h"
#include "replay/source/variant.h"

namespace vkr::options {

// Reads "NAME=VALUE".
Assignment assignment(Value text);

// Collects variants from their options. A new variant starts at --vs. It also starts at any option
// that the current variant already has, and then keeps the current one's source.
class VariantOptions {
 public:
  void add_to(Command& command, bool several);
  // Lets a file's name alone stand for --spirv or --glsl. A command that takes several variants has
  // this already.
  void add_file_argument(Command& command);

  // The options of a variant that takes the place of steps of a sequence.
  void add_step_options(Command& command);
  // The variant of a command that takes only one. It is empty if none was given.
  VariantSpec single() const;
  std::vector<VariantSpec> all() const;

 private:
  // The last shader of the last variant.
  VariantSpec& last() {
    return variants_.back().then.empty() ? variants_.back() : variants_.back().then.back();
  }
  VariantSpec& current(bool already_has);
  void set_source(VariantCode::Source source, const Path& file);
  using ListOf = std::vector<Assignment>& (*)(VariantSpec&);
  void assign(ListOf list_of, Value text);

  std::vector<VariantSpec> variants_{1};
};

VariantOptions& add_variant_options(Command& command, bool several);

}  // namespace vkr::options
