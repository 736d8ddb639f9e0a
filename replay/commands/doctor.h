// `vkreplay doctor`: checks the Vulkan loader, the drivers, the layer and the shader compilers.
#pragma once

#include "replay/model/result.h"
#include "replay/worker/protocol/client.h"

namespace vkr::commands {

enum class Health { kOk, kWarning, kFailed };
inline EnumNames names_of(Health) { return {"ok", "warning", "failed"}; }

struct SetupCheck {
  std::string name;
  Health status = Health::kOk;
  std::string detail;
  std::string remedy;

  void fields(Fields& f) {
    f.key("name", name);
    f.key("status", status);
    f.key("detail", detail);
    f.key_or_null("remedy", remedy);
  }
};

struct DoctorResult : Result {
  std::vector<SetupCheck> checks;

  void fields(Fields& f) { f.key("checks", checks); }
};

// What to do with the layer's entry in Windows' registry.
enum class Registration { kLeave, kAdd, kRemove };

DoctorResult doctor(const process::Isolation& isolation, Registration registration);

}  // namespace vkr::commands
