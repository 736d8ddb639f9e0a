#include "replay/report/doctor_text.h"

#include "replay/report/table.h"

namespace vkr::report {

std::string doctor_text(const commands::DoctorResult& result) {
  Table table;
  for (const commands::SetupCheck& check : result.checks)
    table.add({name_of(check.status), check.name,
               check.detail + (check.remedy.empty() ? "" : "\nto mend: " + check.remedy)});
  return table.text();
}

}  // namespace vkr::report
