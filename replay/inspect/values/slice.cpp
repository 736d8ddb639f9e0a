#include "replay/inspect/values/slice.h"

#include <algorithm>

#include "common/base/error.h"

namespace vkr {

std::vector<uint64_t> parse_shape(const std::string& text, uint64_t count) {
  std::vector<uint64_t> shape;
  uint64_t known = 1;
  for (const std::string& part : split(text, ",xX ()[]")) {
    const bool is_rest = part == "-1" && std::ranges::count(shape, 0U) == 0;
    const uint64_t length = is_rest ? 0 : parse_unsigned(part).value_or(0);
    if (length == 0 && !is_rest)
      throw Error::bad_input("--shape {} is not a list of lengths, such as 4,64 or -1,64", text);
    if (length > count / known)
      throw Error::bad_input("--shape {} has more elements than the binding's {}", text, count);
    known *= std::max<uint64_t>(shape.emplace_back(length), 1);
  }
  if (shape.empty()) throw Error::bad_input("--shape is empty");
  std::ranges::replace(shape, uint64_t{0}, count / known);
  return shape;
}

std::vector<uint64_t> slice_indices(const std::string& text, const std::vector<uint64_t>& shape,
                                    size_t max_count) {
  const std::vector<std::string> parts = split(text, ", []");
  if (parts.empty() || parts.size() > shape.size())
    throw Error::bad_input("--at {} does not fit {}; --shape gives a binding more", text,
                           count_text(shape.size(), "dimension"));
  std::vector<uint64_t> indices{0};
  for (size_t i = 0; i < shape.size(); ++i) {
    const std::string part = i < parts.size() ? parts[i] : ":";
    const size_t colon = part.find(':');
    const std::optional<uint64_t> begin = colon == 0 ? 0 : parse_unsigned(part.substr(0, colon));
    const std::optional<uint64_t> end = colon == std::string::npos ? begin.value_or(0) + 1
                                        : colon + 1 == part.size()
                                            ? shape[i]
                                            : parse_unsigned(part.substr(colon + 1));
    if (!begin || !end || *begin >= *end || *begin >= shape[i])
      throw Error::bad_input("--at {}: {} is neither an index nor BEGIN:END within a length of {}",
                             text, part, shape[i]);
    std::vector<uint64_t> longer;
    for (const uint64_t outer : indices)
      for (uint64_t at = *begin; at < std::min(*end, shape[i]) && longer.size() < max_count; ++at)
        longer.push_back(outer * shape[i] + at);
    indices = std::move(longer);
  }
  return indices;
}

std::string index_text(uint64_t index, const std::vector<uint64_t>& shape) {
  std::vector<std::string> parts(shape.size());
  for (size_t i = shape.size(); i-- > 0; index /= shape[i]) parts[i] = strf("{}", index % shape[i]);
  return join(parts, ",");
}

}  // namespace vkr
