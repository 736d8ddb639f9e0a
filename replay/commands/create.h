// `vkreplay create`: makes a capture from a shader and files, or from another capture.
#pragma once

#include "replay/application/create/bindings.h"
#include "replay/model/check.h"
#include "replay/source/variant.h"
#include "replay/store/capture_store.h"
#include "replay/worker/options.h"

namespace vkr::commands {

struct CreateRequest {
  Path output;
  Path from;  // A capture whose inputs and shader are the defaults, or empty.
  std::string name;
  VariantSpec variant;
  BindingOptions bindings;
  ReplayOptions replay;
  CheckOptions check;
};

CaptureResult create(const CreateRequest& request, CaptureStore& store);

}  // namespace vkr::commands
