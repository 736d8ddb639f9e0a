// Turns the ISA that a driver gives into an instruction mix, a diff, and the file of --isa.
#pragma once

#include "replay/model/compiled_shader.h"
#include "replay/worker/options.h"

namespace vkr {

class IsaWriter {
 public:
  explicit IsaWriter(IsaOptions options);

  // Takes the representations out of `compiled`, and sets its instruction mix. Returns its
  // assembly, or an empty string if it has none.
  std::string add(CompiledShader& compiled, const std::string& title);
  // The same for a variant, which also gets a diff against the captured shader's assembly.
  void add_variant(CompiledShader& compiled, const std::string& title,
                   const std::string& captured_assembly);
  // Writes the file if one was asked for, and returns its name. If there is no ISA to write,
  // `result` gets a failing exit status, and `notes` the reason.
  std::optional<std::string> finish(Result& result, Notes& notes) const;

 private:
  IsaOptions options_;
  std::string text_;
  std::string why_none_ = "no shader was compiled";
};

}  // namespace vkr
