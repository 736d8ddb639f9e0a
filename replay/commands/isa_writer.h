#pragma once

#include "replay/commands/result.h"
#include "replay/engine/options.h"

namespace vkr {

// Turns the bulky "representations" of results into an instruction mix, a diff and one file.
class IsaWriter {
 public:
  explicit IsaWriter(IsaOptions options);

  // Takes them out of the entry, and returns its assembly; empty if it has none.
  std::string settle(Json& entry, const std::string& title);
  void settle(Json& baseline, Json& variants, const std::string& title);
  // Writes the file, if one was asked for. Having nothing to put in it is a failure.
  void finish(Result& result) const;

 private:
  IsaOptions options_;
  std::string text_;
  std::string why_none_ = "no shader was compiled";
};

}  // namespace vkr
