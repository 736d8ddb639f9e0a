// The results of `find` and `export` as text.
#pragma once

#include "replay/model/find.h"

namespace vkr::report {

std::string find_text(const FindResult& result);
std::string export_text(const ExportResult& result);

}  // namespace vkr::report
