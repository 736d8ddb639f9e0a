#include "replay/front/options/invocation.h"

#include "common/os/console.h"
#include "replay/process/progress.h"

namespace vkr::options {

ExitStatus Invocation::print_failure(const Failure& failure, const FieldList& fields) const {
  process::print_message(failure.message);
  if (json) print_json(fields);
  return failure.status;
}

void Invocation::print_json(const FieldList& fields) const {
  os::write_stdout(write_json(
      [&](Fields& f) {
        f.derived_key("schema", kResultSchema);
        f.derived_key("result_of", command);
        fields(f);
      },
      JsonLayout::kIndented));
}

void Invocation::print_text(const std::string& text) const {
  os::write_stdout(text_is_raw && !os::stdout_is_terminal() ? text : printable(text));
}

}  // namespace vkr::options
