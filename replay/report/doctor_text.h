// The result of `doctor` as text.
#pragma once

#include "replay/commands/doctor.h"

namespace vkr::report {

std::string doctor_text(const commands::DoctorResult& result);

}  // namespace vkr::report
