// The page that `vkreplay report` writes.
#pragma once

#include "replay/model/report.h"

namespace vkr::report {

std::string html_report(const ReportContent& content);

}  // namespace vkr::report
