// The results of `pack` and `unpack` as text.
#pragma once

#include "replay/commands/pack.h"

namespace vkr::report {

std::string pack_text(const commands::PackResult& result);

}  // namespace vkr::report
