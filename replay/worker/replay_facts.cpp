#include "replay/worker/replay_facts.h"

#include <cmath>

#include "replay/gpu/executable.h"
#include "replay/worker/queue_choice.h"

namespace vkr {
namespace {

Statistics statistics_of(const gpu::Executable& executable) {
  Statistics statistics;
  if (executable.subgroup_size != 0) statistics.subgroup_size = executable.subgroup_size;
  for (const auto& [name, value] : executable.statistics) {
    const double* real = std::get_if<double>(&value);
    if (real != nullptr && !std::isfinite(*real)) continue;
    statistics.driver.emplace_back(name, value);
    const std::optional<Statistic> which = common_statistic(name);
    if (!which || real != nullptr || std::holds_alternative<bool>(value)) continue;
    // Only the low 32 bits count, since NVIDIA's 580 driver adds 2^36 to its local memory size.
    statistics.common[*which] =
        std::visit([](auto whole) { return static_cast<uint32_t>(whole); }, value);
  }
  return statistics;
}

ApplicationTime compare_with_application(const InApplication& known,
                                         std::optional<double> captured_ns, Notes& notes) {
  constexpr double kAgreement = 0.1;
  constexpr double kAgreementNs = 1500;
  constexpr double kUnsteadySpread = 0.25;
  if (!(captured_ns > 0.0 && known.median_ns > 0.0)) return {known};
  const double application_ns = *known.median_ns;
  if (std::abs(*captured_ns - application_ns) <=
      std::max(kAgreement * application_ns, kAgreementNs))
    return {known, true};
  notes.add(
      strf("the captured shader takes {} here and {} in the application, so a gain may not "
           "carry over; `vkreplay try DIR --edited -- APP` measures an edit there",
           time_text(*captured_ns), time_text(application_ns)));
  if (known.spread > kUnsteadySpread)
    notes.add(
        strf("its time in the application had a spread of {:.0f}%, as when the GPU's clock "
             "is still rising; a new capture may agree better",
             100 * known.spread));
  return {known, false};
}

}  // namespace

DeviceName device_name(const gpu::PhysicalDevice& device) {
  return {device.name(), device.driver_name, device.driver_info};
}

std::string tolerance_options(const CheckOptions& options) {
  std::vector<std::string> parts;
  const measure::Tolerance& tolerance = options.tolerance;
  for (const auto& [option, value] :
       {std::pair("--atol", tolerance.absolute), std::pair("--rtol", tolerance.relative),
        std::pair("--nmse", tolerance.nmse)})
    if (value) parts.push_back(strf("{} {}", option, *value));
  if (tolerance.ulps) parts.push_back(strf("--ulps {}", *tolerance.ulps));
  for (const auto& [binding, type] : options.types)
    parts.push_back("--type " +
                    shell_word(binding + (binding.empty() ? "" : "=") + scalar_name(type)));
  for (const auto& [binding, element_bytes] : options.unordered)
    parts.push_back("--unordered " + shell_word(element_bytes == 0
                                                    ? binding
                                                    : strf("{}:{}", binding, element_bytes)));
  return join(parts, " ");
}

TimingContext describe_timing(Replayer& replayer, const Conditions& conditions,
                              const TimingOptions& options, std::optional<double> captured_ns,
                              Notes& notes) {
  const gpu::PhysicalDevice& device = replayer.replay_device().physical();
  TimingConditions described{options.mode, conditions.restored, conditions.caches,
                             conditions.evicting_bytes >> 20,
                             queue_kind(device.draws(replayer.device().family()))};
  for (const RegionMemory& region : replayer.regions()) {
    std::vector<std::string>& names = described.memory.emplace_back(
        flag_names("VkMemoryPropertyFlagBits", region.work().buffer().properties()));
    if (region.work().buffer().imported()) names.emplace_back("imported");
  }
  notes.add(replayer.replay_device().watchdog_notes());
  const Capture& capture = replayer.capture();
  if (!capture.in_application)
    return {described, NotMeasured{"the capture was made without a profile"}};
  // Times on two different devices say nothing about each other.
  if (!device.is(capture.device)) captured_ns.reset();
  return {described, compare_with_application(*capture.in_application, captured_ns, notes)};
}

CompiledShader describe_pipeline(const gpu::Device& device, const gpu::Pipeline& pipeline,
                                 bool with_representations) {
  const gpu::Executable executable = gpu::read_executable(device, pipeline, with_representations);
  CompiledShader compiled;
  if (executable.statistics.empty())
    compiled.statistics = NotMeasured{"the driver lacks VK_KHR_pipeline_executable_properties"};
  else
    compiled.statistics = statistics_of(executable);
  if (!with_representations) return compiled;
  compiled.representations.emplace();
  for (const auto& [name, text] : executable.representations)
    compiled.representations->emplace_back(name, text);
  return compiled;
}

}  // namespace vkr
