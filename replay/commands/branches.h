#pragma once

#include "replay/commands/probing.h"

namespace vkr {

Result branches(const ProbeRequest& request);

}  // namespace vkr
