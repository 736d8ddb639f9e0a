#include "replay/find/export/readme.h"

#include "common/os/home.h"
#include "replay/find/export/exported_findings.h"
#include "replay/find/export/held_data.h"
#include "replay/instrument/findings.h"

namespace vkr {
namespace {

// An indented block shows its text as it is, whatever a capture has put in it.
std::string as_block(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    for (const std::string& part : split(line, "\n"))
      text += "    " + printable(os::without_home(part)) + "\n";
  return text;
}

std::string device_and_driver(const DeviceName& device) {
  return strf("{}; driver {}, {}", device.name, device.driver_name, device.driver_info);
}

std::vector<std::string> seen_lines(const ExportResult& result, const std::string& failure) {
  const OutputCheck& seen = result.seen;
  std::vector<std::string> lines{"Device: " + device_and_driver(result.device)};
  if (seen.passed())
    lines.emplace_back("The output is the expected one.");
  else
    lines.push_back(seen.verdict == OutputVerdict::kDiffers
                        ? "The output differs: " + first_difference_text(seen)
                        : seen.reason);
  if (!failure.empty() && result.reduction->failure != FaultKind::kDiffers)
    lines.push_back("What goes wrong: " + failure);
  return lines;
}

std::string findings_section(const ExportResult& result) {
  if (!result.sanitize) return "";
  return strf(
      "## Findings in the shader\n\n`vkreplay sanitize` ran an instrumented copy of the shader on "
      "this folder's inputs. The program does not\nrepeat those checks, so it can pass although "
      "the shader has a fault.\n\n{}\n",
      as_block(exported_finding_lines(*result.sanitize)));
}

}  // namespace

std::string readme_text(const Capture& captured, const Capture& expected,
                        const ExportResult& result, const std::string& failure,
                        std::optional<double> max_nmse) {
  std::vector<std::string> origin{
      "Application: " + captured.application.program,
      "Captured on: " + device_and_driver(device_name(captured.device)),
      result.capture.steps ? strf("Dispatches: steps {} of a sequence", *result.capture.steps)
                           : strf("Dispatch: {}, {} workgroups", display_name(captured),
                                  groups_text(captured.groups))};
  for (const auto& [name, value] : captured.application.environment)
    if (!name.starts_with("VK_")) origin.push_back(strf("Environment: {}={}", name, value));
  if (result.reduction)
    origin.push_back(strf("Reduced to {} workgroups from workgroup {}.",
                          groups_text(result.reduction->groups),
                          groups_text(result.reduction->base_group)));
  std::vector<std::string> wanted{"The dispatch ends, and the device is not lost."};
  if (!expected.lost_device)
    wanted = {
        "The output in expected.bin, from: " + device_and_driver(device_name(expected.device)),
        max_nmse ? strf("Floats may have a normalised mean squared error of {}.", *max_nmse)
                 : "Every bit must match."};
  wanted.insert(wanted.end(), captured.notes.begin(), captured.notes.end());
  return strf(
      "# A reproducer for Vulkan compute\n\n{}\n## Expected\n\n{}\n## Seen\n\n{}\n{}## The data in "
      "this folder\n\n{}\n## Running it\n\n"
      "    c++ -std=c++17 main.cpp -lvulkan && ./a.out [DEVICE_INDEX]\n\n"
      "It needs only the Vulkan loader and headers. It exits with 0 if it gets the expected "
      "output, with 1 if the\n"
      "output differs, and with 2 if Vulkan reports an error.\n\n"
      "`main()`, at the end of main.cpp, lists the memory and the dispatches. input.bin has the "
      "inputs that are not\n"
      "zero, and each .spv file is a shader.\n",
      as_block(origin), as_block(wanted), as_block(seen_lines(result, failure)),
      findings_section(result), as_block(held_data_lines(result.holds)));
}

}  // namespace vkr
