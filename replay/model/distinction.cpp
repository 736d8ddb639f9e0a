#include "replay/model/distinction.h"

#include <algorithm>

#include "common/base/text.h"

namespace vkr {

std::vector<std::string> push_differences(const std::string& pushed,
                                          const std::vector<std::string>& others) {
  constexpr size_t kDigits = 8;
  constexpr size_t kAlwaysShown = 3;
  std::vector<std::string> alike = others;
  std::vector<std::string> parts;
  for (size_t at = 0; at + kDigits <= pushed.size(); at += kDigits) {
    const auto differs = [&](const std::string& other) {
      return at + kDigits <= other.size() && pushed.compare(at, kDigits, other, at, kDigits) != 0;
    };
    const std::optional<Bytes> word = from_hex(pushed.substr(at, kDigits));
    if (word && (std::erase_if(alike, differs) > 0 ||
                 (parts.size() < kAlwaysShown && std::ranges::any_of(others, differs))))
      parts.push_back(strf("push{}={}", at / 2, bits_of(*word)));
  }
  return parts;
}

std::string distinction(const CaptureIdentity& capture,
                        const std::vector<CaptureIdentity>& others) {
  std::vector<std::string> rivals;
  for (const CaptureIdentity& other : others)
    if (other.shader == capture.shader && other.groups == capture.groups && other.pushed)
      rivals.push_back(*other.pushed);
  const std::vector<std::string> parts = push_differences(capture.pushed.value_or(""), rivals);
  return parts.empty() ? "" : ", " + join(parts, ", ");
}

}  // namespace vkr
