#include "replay/timing/dispatch_classes.h"

#include <algorithm>
#include <set>

namespace vkr::measure {
namespace {

constexpr size_t kMaxFixedValues = 4;
// A word's first so many changes are enough to see that it returns to earlier values.
constexpr size_t kMaxRecordedChanges = 16;

struct PushWordHistory {
  Words sequence;
  std::set<uint32_t> values;  // Up to one more than kMaxFixedValues.

  void add(uint32_t value) {
    if (sequence.size() < kMaxRecordedChanges && (sequence.empty() || sequence.back() != value))
      sequence.push_back(value);
    if (values.size() <= kMaxFixedValues) values.insert(value);
  }
};

// For each shape of the log, the history of each word.
std::vector<std::vector<PushWordHistory>> push_histories(const log::Log& log) {
  std::vector<std::vector<PushWordHistory>> histories(log.shapes.size());
  for (size_t i = 0; i < log.dispatches.size(); ++i) {
    const log::Dispatch dispatch = log.dispatches[i];
    const Bytes pushed = log.arguments[dispatch.arguments].push_constants;
    std::vector<PushWordHistory>& words = histories[dispatch.shape];
    words.resize(std::max(words.size(), pushed.size() / 4));
    for (size_t word = 0; word < pushed.size() / 4; ++word)
      words[word].add(bits_of(ByteView(pushed).subspan(4 * word, 4)));
  }
  return histories;
}

Bytes masked_pushes(ByteView pushed, const Bytes& mask) {
  Bytes bytes(pushed.begin(), pushed.end());
  bytes.resize(mask.size());
  for (size_t i = 0; i < mask.size(); ++i) bytes[i] &= mask[i];
  return bytes;
}

}  // namespace

bool changes_between_calls(const Words& values) {
  const size_t distinct = std::set(values.begin(), values.end()).size();
  return distinct > kMaxFixedValues || (distinct >= 3 && distinct == values.size());
}

bool DispatchClass::ignores_some_pushes() const { return std::ranges::count(push_mask, 0) > 0; }

bool DispatchClass::has(const ShapeKey& key, ByteView pushed) const {
  return key == shape && masked_pushes(pushed, push_mask) == push_constants;
}

DispatchClasses::DispatchClasses(const std::vector<const log::Log*>& logs) {
  std::map<ShapeKey, std::vector<PushWordHistory>> first_seen;
  for (const log::Log* log : logs) {
    const auto histories = push_histories(*log);
    for (size_t shape = 0; shape < histories.size(); ++shape) {
      const std::vector<PushWordHistory>& words = histories[shape];
      const ShapeKey& key = log->shapes[shape].key;
      const std::vector<PushWordHistory>& first = first_seen.try_emplace(key, words).first->second;
      Bytes& mask = masks_.try_emplace(key, 4 * words.size(), 0xFF).first->second;
      for (size_t i = 0; i < std::min(words.size(), first.size()); ++i)
        if (words[i].values.size() > kMaxFixedValues || changes_between_calls(words[i].sequence) ||
            words[i].values != first[i].values)
          std::fill_n(&mask[4 * i], 4, 0);
    }
  }
}

std::vector<uint32_t> DispatchClasses::classify(const log::Log& log) {
  std::vector<std::pair<const Bytes*, std::map<Bytes, uint32_t>*>> of_shapes;
  for (const log::Shape& shape : log.shapes)
    of_shapes.emplace_back(&masks_[shape.key], &numbers_[shape.key]);
  std::vector<uint32_t> numbers(log.dispatches.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    const log::Dispatch dispatch = log.dispatches[i];
    const auto [mask, known] = of_shapes[dispatch.shape];
    const auto [place, added] = known->try_emplace(
        masked_pushes(log.arguments[dispatch.arguments].push_constants, *mask), classes_.size());
    if (added) classes_.push_back({log.shapes[dispatch.shape].key, place->first, *mask});
    numbers[i] = place->second;
  }
  return numbers;
}

}  // namespace vkr::measure
