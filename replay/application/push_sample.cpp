#include "replay/application/push_sample.h"

#include <algorithm>
#include <cstring>

namespace vkr {

std::set<size_t> sample_push_constants(const std::vector<Bytes>& values, size_t limit) {
  std::set<size_t> sample;
  limit = std::min(limit, values.size());
  if (limit == 0) return sample;
  for (size_t at = 0; at + 4 <= values[0].size(); at += 4) {
    const auto word = [at](const Bytes& value) {
      uint32_t bits = 0;
      std::memcpy(&bits, &value[at], 4);
      return bits;
    };
    const auto [least, greatest] = std::ranges::minmax_element(values, {}, word);
    for (const auto extreme : {least, greatest}) {
      const auto has_it = [&](size_t i) { return word(values[i]) == word(*extreme); };
      if (sample.size() < limit / 2 && std::ranges::none_of(sample, has_it))
        sample.insert(extreme - values.begin());
    }
  }
  std::vector<size_t> others;
  for (size_t i = 0; i < values.size(); ++i)
    if (!sample.contains(i)) others.push_back(i);
  // Each is the middle one of an equal part of the others.
  const size_t parts = limit - sample.size();
  for (size_t i = 0; i < parts; ++i)
    sample.insert(others[(2 * i + 1) * others.size() / (2 * parts)]);
  return sample;
}

}  // namespace vkr
