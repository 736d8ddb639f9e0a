// What data a pack or a reproducer holds, so that its maker can judge who may see it.
#pragma once

#include "replay/model/fields.h"

namespace vkr {

struct HeldData {
  enum Kind { kInputs, kOutputs, kConstants, kShaders, kNames, kSource, kHistory, kOtherFiles };

  Kind kind = kInputs;
  std::optional<uint64_t> size_bytes;  // Before compression.
  std::string description;

  void fields(Fields& f) {
    f.key("kind", kind);
    f.key("size_bytes", size_bytes);
    f.key("description", description);
  }
};

inline EnumNames names_of(HeldData::Kind) {
  return {"inputs", "outputs", "constants", "shaders", "names", "source", "history", "other-files"};
}

}  // namespace vkr
