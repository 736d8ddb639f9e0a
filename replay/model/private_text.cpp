#include "replay/model/private_text.h"

#include <regex>

#include "common/base/text.h"
#include "common/os/home.h"
#include "common/os/program_name.h"
#include "replay/process/application_output.h"

namespace vkr {

std::string shareable_text(const std::string& text) {
  return os::without_home(text.substr(0, text.find(kApplicationOutput)));
}

std::string output_values_text(uint64_t element, const std::string& actual,
                               const std::string& expected) {
  return strf("; element {} is {}, where the captured shader has {}", element, actual, expected);
}

std::string without_output_values(const std::string& text) {
  static const std::regex kValues(
      R"(; element \d+ is \S+ where the captured shader has [^\s;,)]+)");
  return text.find("; element ") == std::string::npos ? text
                                                      : std::regex_replace(text, kValues, "");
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
