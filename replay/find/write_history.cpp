#include "replay/find/write_history.h"

#include <algorithm>

namespace vkr {

void WriteHistory::add(const Place& place, Write write) {
  constexpr size_t kMaxWrites = 1 << 16;
  auto& all = writes_[place.memory];
  if (all.size() >= kMaxWrites)
    std::erase_if(all,
                  [&](const auto& entry) { return entry.second.number + kMaxWrites / 2 < count_; });
  write.number = ++count_;
  write.range = place.range;
  const uint64_t key = write.outline ? write.outline->access_key : 0;
  all[{place.range.begin, place.range.end, key}] = std::move(write);
}

void WriteHistory::add(const QueueCommand& command) {
  if (command.kind < QueueCommand::kCopy || command.kind > QueueCommand::kWrite) return;
  if (command.to) add(*command.to, {.from = command.from});
  for (const TransferAccess& access : command.accesses)
    if (access.is_write) add(access.place, {});
}

void WriteHistory::add(const WatchedDispatch& dispatch) {
  for (const TracedBinding& binding : dispatch.outline->bindings)
    if (binding.is_written)
      add(binding.place, {.name = dispatch.name, .outline = dispatch.outline, .binding = &binding});
}

std::pair<const WriteHistory::Write*, bool> WriteHistory::last_write(uint64_t allocation,
                                                                     uint64_t address,
                                                                     uint64_t before,
                                                                     Footprints& footprints) const {
  std::vector<const Write*> covering;
  if (const auto all = writes_.find(allocation); all != writes_.end())
    for (const auto& [key, write] : all->second)
      if (write.number < before && RangeSet(write.range).contains(address))
        covering.push_back(&write);
  std::ranges::sort(covering, std::greater(), &Write::number);
  for (const Write* write : covering) {
    if (!write->outline) return {write, true};
    const std::optional<RangeSet> written =
        footprints.reach(*write->outline, *write->binding, true, RangeSet({address, address + 1}));
    if (!written || !written->empty()) return {write, written.has_value()};
  }
  return {nullptr, false};
}

Origin WriteHistory::origin_of(uint64_t allocation, uint64_t address, bool is_host_visible,
                               Footprints& footprints) const {
  auto [write, is_certain] = last_write(allocation, address, UINT64_MAX, footprints);
  if (write == nullptr)
    return {is_host_visible ? "No command wrote there, so the host uploaded it through a mapping, "
                              "or nothing did"
                            : "No transfer or dispatch wrote there"};
  std::string copied;
  while (!write->outline) {
    const auto [source, is_source_certain] =
        write->from ? last_write(write->from->memory,
                                 write->from->range.begin + address - write->range.begin,
                                 write->number, footprints)
                    : std::pair<const Write*, bool>();
    if (source == nullptr)
      return {write->range.size() < subresource_address(0, 1)
                  ? strf("It came in an upload or a copy of {}, at byte {} of that",
                         count_text(write->range.size(), "byte"), address - write->range.begin)
                  : "It came in an upload or a copy to the image"};
    address = write->from->range.begin + address - write->range.begin;
    std::tie(write, is_certain, copied) = std::tuple(source, is_source_certain, ", before a copy");
  }
  return {strf("{} (occurrence {}) {}{}{}", write->name.name, write->name.occurrence,
               is_certain ? "wrote there last" : "was the last that could write there", copied,
               is_host_visible ? ", unless the host did so later" : ""),
          write->name};
}

}  // namespace vkr
