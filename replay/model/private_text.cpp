#include "replay/model/private_text.h"

#include "common/base/text.h"
#include "common/os/home.h"
#include "common/os/program_name.h"
#include "replay/process/application_output.h"

namespace vkr {

std::string shareable_text(const std::string& text) {
  return os::without_home(text.substr(0, text.find(kApplicationOutput)));
}

std::string shareable_command(const std::string& capture_command) {
  const size_t dashes = capture_command.find(" -- ");
  if (dashes == std::string::npos) return os::without_home(capture_command);
  const std::vector<std::string> application = split_words(capture_command.substr(dashes + 4));
  return strf("{} -- {}{}", os::without_home(capture_command.substr(0, dashes)),
              shell_word(os::program_name(application)),
              application.size() > 1 ? " ARGUMENTS" : "");
}

void capture_command_key(Fields& f, std::string& capture_command) {
  std::string shared = shareable_command(capture_command);
  f.key_or_null("capture", shared);
  // Earlier releases wrote the whole command.
  if (f.reads()) capture_command = shareable_command(shared);
}

}  // namespace vkr
