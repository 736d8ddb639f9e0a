// `try --keep`: adds a variant that has passed its checks to a tuned folder, or makes one.
#pragma once

#include <deque>

#include "replay/application/replacements.h"
#include "replay/model/profile.h"

namespace vkr {

// Throws unless the folder is vacant, or is a tuned folder for the device of these captures.
void expect_keepable(const Path& folder, const std::deque<CaptureFolder>& captures);

void keep_variant(const Path& folder, const Replacements& replacements, const SetVariants& set,
                  const std::deque<CaptureFolder>& captures, const VariantSpec& spec,
                  const std::string& program, TryResult& tried);

}  // namespace vkr
