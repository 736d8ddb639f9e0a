#include "replay/check/sanitize/subgroup_sizes.h"

#include <algorithm>
#include <cmath>

#include "common/os/signals.h"
#include "replay/check/output/checker.h"
#include "replay/check/output/rounding.h"
#include "replay/instrument/findings.h"
#include "replay/source/fit.h"
#include "replay/worker/protocol/ask.h"
#include "replay/worker/subgroup_size.h"

namespace vkr {
namespace {

// A GPU's capture moves to lavapipe only if it has at most this much memory, since a CPU takes
// minutes for a large dispatch.
constexpr uint64_t kMaxBytesForLavapipe = 64 << 20;
constexpr uint64_t kMaxBytesForLavapipeInCompare = 4 << 20;
constexpr double kLavapipeTimeoutS = 20;

// The device on which the other sizes run.
struct SubgroupSizePlan {
  std::string device;  // As for --device.
  std::string device_name;
  bool is_other_device = false;
  std::vector<uint32_t> sizes;
};

std::vector<uint32_t> other_subgroup_sizes(const gpu::PhysicalDevice& device, const Shader& shader,
                                           uint32_t captured_size) {
  const bool needs_full_subgroups =
      (shader.state.stage_flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0;
  const uint64_t width =
      shader.interface.workgroup_size ? (*shader.interface.workgroup_size)[0] : 1;
  std::vector<uint32_t> sizes;
  for (uint32_t size = 4; size <= 128; size *= 2)
    if (size != captured_size && can_give_subgroup_size(device, size) &&
        (!needs_full_subgroups || width % size == 0))
      sizes.push_back(size);
  return sizes;
}

struct PlanSubgroupSizes {
  CaptureFolder folder;
  Shader shader;
  ReplayOptions options;

  SubgroupSizePlan run() const;
};

SubgroupSizePlan PlanSubgroupSizes::run() const {
  const Capture& capture = folder.capture();
  const auto instance = start_instance(capture.application);
  const gpu::PhysicalDevice& own = instance->choose(options.device, capture.device);
  const auto plan_on = [&](const gpu::PhysicalDevice& device) {
    return SubgroupSizePlan{strf("{}", device.index), device.name(), &device != &own,
                            other_subgroup_sizes(device, shader, captured_subgroup_size(capture))};
  };
  SubgroupSizePlan plan = plan_on(own);
  for (const gpu::PhysicalDevice& device : instance->devices())
    if (plan.sizes.empty() && device.is_cpu()) plan = plan_on(device);
  return plan;
}

struct RunWithSubgroupSize {
  CaptureFolder folder;
  Shader shader;
  ChecksOptions options;

  OutputCheck run() const;
};

OutputCheck RunWithSubgroupSize::run() const {
  CheckOptions check = options.check;
  check.tolerance = {.nmse =
                         std::max(check.tolerance.nmse.value_or(0), rounding_nmse(shader, false))};
  Replayer replayer(folder, options.replay, {&shader});
  if (!replayer.replay_device().executes()) throw Error::could_not("the driver runs no shaders");
  const Program program = replayer.build(shader);
  OutputCheck result = Checker(replayer, program, check).check_once(program);
  if (result.only_order_differs) result.verdict = OutputVerdict::kWithinTolerance;
  return result;
}

// Two runs whose errors are alike differ from the application for another reason than the size.
bool differ_alike(const OutputCheck& a, const OutputCheck& b) {
  return std::ranges::equal(a.mismatches, b.mismatches, [](const Mismatch& x, const Mismatch& y) {
    const double error = x.difference.nmse;
    return error == y.difference.nmse || std::abs(error - y.difference.nmse) <= 0.01 * error;
  });
}

// An application that passes the size in a specialization constant would pass another size too.
std::optional<uint32_t> constant_with_value(const Shader& shader, uint32_t size) {
  for (const auto& [id, bytes] : shader.state.specialization)
    if (bytes.size() == 4 && bits_of(bytes) == size) return id;
  return std::nullopt;
}

}  // namespace

ChecksResult check_subgroup_sizes(const CaptureFolder& folder, const Shader& shader,
                                  const ChecksOptions& options) {
  const Capture& capture = folder.capture();
  if (!uses_subgroups(shader) || shader.state.required_subgroup_size != 0) return {};
  const auto left_out = [](const std::string& why) {
    return ChecksResult{.not_checked = {"other subgroup sizes were not tried, because " + why}};
  };
  const uint32_t captured_size = captured_subgroup_size(capture);
  for (const Shader* one : shaders_of(shader)) {
    if (one->state.required_subgroup_size != 0)
      return left_out("one of the shaders requires a size");
    if (!one->interface.matrices.empty())
      return left_out("the shader's cooperative matrices depend on the device");
    if (const auto id = constant_with_value(*one, captured_size))
      return left_out(
          strf("specialization constant {} equals the captured size of {}, and the "
               "application may set it to the size of each device",
               *id, captured_size));
  }

  SubgroupSizePlan plan =
      process::ask(options.replay.isolation, PlanSubgroupSizes{folder, shader, options.replay});
  if (plan.sizes.empty()) return left_out("no device has another size; lavapipe would");
  const bool is_full = options.depth == CheckDepth::kFull;
  uint64_t size_bytes = 0;
  for (const Region& region : capture.regions) size_bytes += region.size_bytes;
  if (plan.is_other_device &&
      size_bytes > (is_full ? kMaxBytesForLavapipe : kMaxBytesForLavapipeInCompare))
    return left_out(
        strf("only {} has them, and the dispatch is too large for it", plan.device_name));
  if (!is_full && plan.sizes.size() > 2) plan.sizes = {plan.sizes.front(), plan.sizes.back()};

  ChecksOptions sized = options;
  sized.replay.device = plan.device;
  if (plan.is_other_device)
    sized.replay.isolation.timeout_s =
        std::min(sized.replay.isolation.timeout_s, kLavapipeTimeoutS);
  ChecksResult result{.places = 1};
  std::map<uint32_t, OutputCheck> differing;
  bool one_passes = false;
  const auto run_with = [&](uint32_t size) {
    sized.replay.subgroup_size = size;
    try {
      return process::ask(sized.replay.isolation, RunWithSubgroupSize{folder, shader, sized});
    } catch (const Error& error) {
      os::throw_if_interrupted();
      return OutputCheck::not_checked(error.what());
    }
  };
  for (const uint32_t size : plan.sizes) {
    const OutputCheck check = run_with(size);
    one_passes = one_passes || check.passed();
    // An output that varies from run to run at this size differs too.
    if (!check.passed() && !check.mismatches.empty())
      differing[size] = check;
    else if (!check.passed())
      result.not_checked.push_back(strf("subgroup size {} was not tried: {}", size, check.reason));
  }
  if (differing.empty()) return result;
  const auto& [size, check] = *differing.begin();
  const bool depends_on_size =
      one_passes || (!plan.is_other_device && run_with(0).passed()) ||
      (plan.is_other_device && !differ_alike(check, differing.rbegin()->second));
  if (!depends_on_size)
    return left_out(strf("the output differs on {} whatever the size", plan.device_name));
  std::vector<std::string> sizes;
  for (const auto& one : differing) sizes.push_back(strf("{}", one.first));
  result.findings.push_back(
      {.kind = FindingKind::kSubgroupSize,
       .message = strf("the output changes with subgroups of {} on {}, which the pipeline allows. "
                       "With {}, {}",
                       join(sizes, " or "), plan.device_name, size, first_difference_text(check)),
       .subject = "the output"});
  return result;
}

}  // namespace vkr
