#include "replay/front/cli/overview.h"

#include <utility>

namespace vkr::cli {
namespace {

constexpr const char* kIntroduction =
    R"(vkreplay tunes and debugs the Vulkan compute shaders of an unmodified application.

Make it faster      vkreplay optimize -o tuned -- APPLICATION ARGUMENTS
                    vkreplay apply tuned -- APPLICATION ARGUMENTS
Find what is wrong  vkreplay find -o bad -- APPLICATION ARGUMENTS
Work on one shader  vkreplay capture -o top --top 1 -- APPLICATION ARGUMENTS
                    vkreplay source top
                    vkreplay compare top --edited     (after you edit the source)
)";

constexpr const char* kConclusion = R"(
`vkreplay COMMAND --help` gives an example and the common options, and --help-all gives all.
`vkreplay DIR` is short for `vkreplay run DIR`. `vkreplay --version` prints the version.
Exit status: 0 fine; 1 outputs differ or a limit is broken; 2 wrong call or bad input;
3 the device, the driver or the application could not do it.
)";

const char* heading_of(options::Job job) {
  constexpr const char* kHeadings[] = {"Make it faster", "Find what is wrong", "Work on one shader",
                                       "Check in CI, and share", "Set up"};
  return kHeadings[static_cast<size_t>(job)];
}

}  // namespace

std::string overview(const std::vector<options::Command>& commands) {
  std::string text = kIntroduction;
  std::optional<options::Job> job;
  for (const options::Command& command : commands) {
    if (command.summary.empty()) continue;
    if (std::exchange(job, command.place.job) != command.place.job)
      text += strf("\n{}:\n", heading_of(*job));
    text += strf("  {:<10}{}\n", command.name, command.summary);
  }
  return text + kConclusion;
}

}  // namespace vkr::cli
