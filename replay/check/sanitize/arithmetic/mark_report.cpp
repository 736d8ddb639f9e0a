#include "replay/check/sanitize/arithmetic/mark_report.h"

namespace vkr {
namespace {

// Each origin has a record for each destination: the harmful uses, and the two pools.
constexpr uint32_t kMarkDestinations = 3;
enum MarkWord { kArrivals, kLowestInvocation, kLowestUse, kMarkWords };
// The count of arrivals is clamped to this, so that it never wraps to 0.
constexpr uint32_t kMaxArrivals = 1U << 30;

}  // namespace

MarkReport::MarkReport(Instrumenter& instrumenter, const Shader& shader, std::vector<bool> severe)
    : code_(instrumenter), severe_(std::move(severe)), invocations_(shader) {
  const uint32_t numbers = kFirstOrigin + severe_.size();
  Words records;
  for (uint32_t i = 0; i < numbers * kMarkDestinations; ++i)
    records.insert(records.end(), {0, UINT32_MAX, UINT32_MAX});
  first_word_ = code_.reserve(records);

  const auto update_record = [&](uint32_t mark, uint32_t start, uint32_t use) {
    // The limit keeps any word from leading outside the records.
    const uint32_t number =
        code_.minimum(code_.uint_op(spv::OpBitwiseAnd, {mark, code_.constant(kSevereMark - 1)}),
                      code_.constant(numbers - 1));
    const uint32_t at =
        code_.uint_op(spv::OpIAdd, {code_.times(number, kMarkDestinations * kMarkWords), start});
    const uint32_t invocation = invocations_.emit_own(code_);
    code_.atomic(spv::OpAtomicIAdd, at, code_.constant(1));
    code_.atomic(spv::OpAtomicUMin, at, code_.constant(kMaxArrivals));
    code_.atomic(spv::OpAtomicUMin, code_.plus(at, kLowestInvocation), invocation);
    code_.atomic(spv::OpAtomicUMin, code_.plus(at, kLowestUse), use);
  };
  function_ = code_.procedure(Words(3, code_.uint_type()), [&](const Words& given) {
    code_.if_then(code_.bool_op(spv::OpINotEqual, {given[0], code_.constant(0)}),
                  [&] { update_record(given[0], given[1], given[2]); });
  });
}

uint32_t MarkReport::mark_of(size_t origin) {
  return code_.constant((kFirstOrigin + origin) | (severe_[origin] ? kSevereMark : 0));
}

void MarkReport::emit(uint32_t mark, uint32_t destination, size_t use) {
  if (mark != code_.constant(0))
    code_.call(function_,
               {mark, code_.constant(first_word_ + destination * kMarkWords), code_.constant(use)});
}

// Returns null if the origin with that number never came to the destination.
const uint32_t* MarkReport::record(const Words& report, size_t number, uint32_t destination) const {
  const uint32_t* words =
      &report.at(first_word_ + (number * kMarkDestinations + destination) * kMarkWords);
  return words[kArrivals] != 0 ? words : nullptr;
}

// Finds a use that is reached from the pool, directly or through the other pool.
std::optional<size_t> MarkReport::use_after(const Words& report, uint32_t pool,
                                            bool is_severe) const {
  const auto leaves = [&](uint32_t from, uint32_t destination) {
    const uint32_t* words = record(report, from, destination);
    return words == nullptr && is_severe ? record(report, from + kSevereOfPool, destination)
                                         : words;
  };
  const uint32_t other = kFloatPool + kIntegerPool - pool;
  const uint32_t* words = leaves(pool, 0);
  if (words == nullptr && leaves(pool, other) != nullptr) words = leaves(other, 0);
  if (words == nullptr) return std::nullopt;
  return words[kLowestUse];
}

std::vector<MarkArrival> MarkReport::read(const Words& report) const {
  std::vector<MarkArrival> arrivals;
  for (size_t origin = 0; origin < severe_.size(); ++origin) {
    MarkArrival arrival{origin};
    for (uint32_t destination = 0; destination < kMarkDestinations && !arrival.use; ++destination) {
      const uint32_t* words = record(report, kFirstOrigin + origin, destination);
      if (words == nullptr) continue;
      arrival.use = destination == 0 ? std::optional<size_t>(words[kLowestUse])
                                     : use_after(report, destination, severe_[origin]);
      arrival.count = words[kArrivals];
      arrival.invocation = invocations_.id_of(words[kLowestInvocation]);
    }
    if (arrival.count != 0) arrivals.push_back(arrival);
  }
  return arrivals;
}

}  // namespace vkr
