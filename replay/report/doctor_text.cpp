#include "replay/report/phrases.h"
#include "replay/report/report.h"

namespace vkr::report {

std::string doctor_text(const Json& result) {
  Table table;
  for (const Json& check : result["checks"])
    table.add({check["status"], check["name"],
               plain(check["detail"]) +
                   (check["remedy"].is_null() ? "" : "\nto mend: " + plain(check["remedy"]))});
  return table.text();
}

}  // namespace vkr::report
