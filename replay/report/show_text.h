// The result of `show` as text.
#pragma once

#include "replay/model/values.h"

namespace vkr::report {

// With `in_detail`, each binding also gets its histograms and its values.
std::string show_text(const PerCapture<ShowResult>& result, bool in_detail);

// "set 0 binding 2 (data_d)".
std::string binding_title(const ShownBinding& binding);

}  // namespace vkr::report
