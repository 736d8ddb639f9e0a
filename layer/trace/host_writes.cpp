#include "layer/trace/host_writes.h"

#include <algorithm>

namespace vkr::layer {

void HostWrites::note_device_writes(const TracedBatch& batch) {
  const auto add = [&](const Place& place) {
    RangeSet& bytes = device_writes_[place.memory];
    bytes = bytes | RangeSet(place.range);
  };
  for (const auto& entry : batch.commands)
    if (const auto* dispatch = std::get_if<TracedDispatch>(&entry)) {
      may_write_storage_ |= !dispatch->outline->has_all_bindings;
      for (const TracedBinding& binding : dispatch->outline->bindings)
        if (binding.is_written && binding.is_host_visible) add(binding.place);
    } else if (const auto& command = std::get<QueueCommand>(entry);
               command.kind != QueueCommand::kBarrier) {
      may_write_storage_ |= command.kind == QueueCommand::kDraw;
      if (command.to) add(*command.to);
      for (const TransferAccess& access : command.accesses)
        if (access.is_write) add(access.place);
    }
}

void HostWrites::submit(const TracedBatch& batch) {
  constexpr uint64_t kMaxInputBytes = 1 << 20;
  constexpr size_t kMaxInputs = 4096;
  submitted_[batch.queue] = batch.number + 1;
  note_device_writes(batch);
  std::map<std::array<uint64_t, 3>, Input*> of_batch;
  for (const auto& entry : batch.commands) {
    const auto* dispatch = std::get_if<TracedDispatch>(&entry);
    if (dispatch == nullptr || !dispatch->is_selected) continue;
    for (const TracedBinding& binding : dispatch->outline->bindings) {
      if (!binding.is_read || !binding.is_host_visible) continue;
      const auto& [memory, bound] = binding.place;
      Input*& known = of_batch[{memory, bound.begin, bound.end}];
      if (known == nullptr) {
        const Range range{bound.begin, std::min(bound.end, bound.begin + kMaxInputBytes)};
        Input input{{batch.device, batch.queue, {}, memory}, batch.number, range, binding.usage};
        if (inputs_.size() == kMaxInputs || may_device_write(input) ||
            (RangeSet(range) - device_writes_[memory]).empty())
          continue;
        remember(*(known = &inputs_.emplace_back(std::move(input))));
      }
      known->write.serials.push_back(dispatch->serial);
    }
  }
}

bool HostWrites::may_device_write(const Input& input) const {
  constexpr uint64_t kWritableUsage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
                                      VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  return may_write_storage_ && (input.usage & kWritableUsage) != 0;
}

ByteView HostWrites::mapped_bytes(const Input& input) const {
  const auto known = mapped_.find(input.write.memory);
  if (known == mapped_.end()) return {};
  const auto& [data, range] = known->second;
  const uint64_t begin = std::max(input.range.begin, range.begin);
  const uint64_t end = std::min(input.range.end, range.end);
  return begin < end ? ByteView(data + (begin - range.begin), end - begin) : ByteView();
}

void HostWrites::remember(Input& input) {
  constexpr uint64_t kAlwaysComparedBytes = 1024;
  const ByteView bytes = mapped_bytes(input);
  input.before.clear();
  if (bytes.size() > kAlwaysComparedBytes && spent_s_ > 0.5 + since_start_.elapsed_s() / 20) return;
  const Deadline stopwatch;
  input.before.assign(bytes.begin(), bytes.end());
  spent_s_ += stopwatch.elapsed_s();
}

void HostWrites::compare(const Input& input, std::vector<HostWrite>& found) {
  if (input.before.empty() || may_device_write(input)) return;
  const ByteView mapped = mapped_bytes(input);
  const Bytes now(mapped.begin(), mapped.end());
  if (now == input.before) return;
  const uint64_t start = std::max(input.range.begin, mapped_.at(input.write.memory).second.begin);
  RangeSet changed;
  for (size_t i = 0; i < now.size(); ++i)
    if (now[i] != input.before[i]) changed.add({start + i, start + i + 1});
  changed = changed - device_writes_[input.write.memory];
  if (!changed.empty()) found.emplace_back(input.write).bytes = changed.aligned(4);
}

void HostWrites::map(uint64_t memory, const uint8_t* data, Range range) {
  mapped_[memory] = {data, range};
  for (Input& input : inputs_)
    if (input.write.memory == memory) remember(input);
}

std::vector<HostWrite> HostWrites::unmap(uint64_t memory) {
  std::vector<HostWrite> found;
  for (Input& input : inputs_)
    if (input.write.memory == memory) {
      compare(input, found);
      input.before.clear();
    }
  mapped_.erase(memory);
  return found;
}

std::vector<HostWrite> HostWrites::finish(const QueueProgress& finished) {
  std::vector<HostWrite> found;
  std::erase_if(inputs_, [&](const Input& input) {
    if (!has_finished(finished, input.write.queue, input.batch)) return false;
    compare(input, found);
    return true;
  });
  if (std::ranges::all_of(submitted_, [&](const auto& entry) {
        return has_finished(finished, entry.first, entry.second - 1);
      })) {
    device_writes_.clear();
    may_write_storage_ = false;
  }
  return found;
}

void HostWrites::release_work() {
  for (Input& input : inputs_) remember(input);
}

}  // namespace vkr::layer
