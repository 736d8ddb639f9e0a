#include "replay/model/result.h"

#include <algorithm>

namespace vkr {

ExitStatus worse(ExitStatus a, ExitStatus b) {
  for (const ExitStatus status : {kBadInput, kDiffers, kCouldNot})
    if (a == status || b == status) return status;
  return kFine;
}

void Failure::fields(Fields& f) {
  uint32_t number = status;
  f.key("status", number);
  if (number > kCouldNot) f.fail("has no known exit status");
  status = static_cast<ExitStatus>(number);
  f.key("message", message);
}

void Notes::add(const std::string& note) {
  if (std::ranges::find(all_, note) == all_.end()) all_.push_back(note);
}

void Notes::add(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) add(note);
}

void CaptureIdentity::fields(Fields& f) {
  f.key("path", path);
  if (f.reads() ? !f.has("shader") : !is_known()) return;
  f.key("name", name);
  f.key("shader", shader);
  f.key("groups", groups);
  f.key_if_set("step_range", steps);
  f.key_if_set("pushed", pushed);
}

CaptureIdentity identity_of(const std::string& path, const Capture& capture) {
  return {path, display_name(capture),         capture.shader, capture.groups,
          {},   to_hex(capture.push_constants)};
}

void DeviceName::fields(Fields& f) {
  f.key("name", name);
  f.key_or_default("driver_name", driver_name);
  f.key("driver_info", driver_info);
}

DeviceName device_name(const DeviceInfo& device) {
  return {device.name, device.driver_name, device.driver_info};
}

void ApplicationEnd::fields(Fields& f) {
  f.key("exit_code", exit_code);
  f.key("signal", signal);
  f.key("stopped", stopped);
  f.key("wall_s", wall_s);
}

}  // namespace vkr
