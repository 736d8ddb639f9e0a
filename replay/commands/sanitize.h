#pragma once

#include "replay/commands/probing.h"

namespace vkr {

Result sanitize(const ProbeRequest& request);

}  // namespace vkr
