// A program that ggml's shader generator runs in place of glslc. It appends its arguments to the
// file $VKREPLAY_LOG, with a single write, so that concurrent calls do not interleave. They are
// separated by the ASCII unit separator, and end with the record separator.
#include "common/base/text.h"
#include "common/os/process.h"

int main(int argc, char** argv) {
  std::vector<std::string> arguments = vkr::os::own_arguments(argc, argv);
  // On Windows the generator does not quote this program's path, whose parts then come first.
  while (!arguments.empty() && !arguments[0].starts_with('-')) arguments.erase(arguments.begin());
  const std::string record = vkr::join(arguments, "\x1F") + "\x1E";
  return vkr::append_to_file(vkr::os::variable("VKREPLAY_LOG"), vkr::bytes_of(record), false) ? 1
                                                                                              : 0;
}
