#include "common/format/descriptor_list.h"

#include "common/base/error.h"
#include "common/base/text.h"

namespace vkr {

DescriptorList parse_descriptor_list(std::string_view text) {
  DescriptorList list;
  for (const std::string& entry : split(text, ", ")) {
    std::vector<uint32_t> numbers;
    std::string separators;
    for (const std::string& part : split(entry, ".:-"))
      if (const auto number = parse_unsigned(part); number && *number < UINT32_MAX)
        numbers.push_back(*number);
    for (const char c : entry)
      if (c < '0' || c > '9') separators += c;
    if ((separators != ".:" && separators != ".:-") || numbers.size() != separators.size() + 1 ||
        numbers.back() < numbers[2])
      throw Error::bad_input("\"{}\" is not SET.BINDING:ELEMENT or SET.BINDING:FIRST-LAST", entry);
    list[{numbers[0], numbers[1]}].add({numbers[2], numbers.back() + 1ULL});
  }
  return list;
}

std::string descriptor_list_text(const DescriptorList& list) {
  std::vector<std::string> entries;
  for (const auto& [place, elements] : list)
    for (const Range& range : elements)
      entries.push_back(strf("{}.{}:{}{}", place.first, place.second, range.begin,
                             range.size() > 1 ? strf("-{}", range.end - 1) : ""));
  return join(entries, ",");
}

}  // namespace vkr
