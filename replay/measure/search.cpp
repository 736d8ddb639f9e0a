#include "replay/measure/search.h"

#include <algorithm>

namespace vkr::measure {
namespace {

constexpr size_t kMaxListed = 1 << 20;

bool step(Point& point, const std::vector<size_t>& sizes) {
  for (size_t i = point.size(); i-- > 0; point[i] = 0)
    if (++point[i] < sizes[i]) return true;
  return false;
}

}  // namespace

Search::Search(std::vector<size_t> sizes, std::function<bool(const Point&)> allowed, size_t budget,
               const std::optional<Point>& start)
    : sizes_(std::move(sizes)), allowed_(std::move(allowed)), planned_(budget), start_(start) {
  double points = 1;
  for (const size_t size : sizes_) points *= static_cast<double>(size);
  if (points > kMaxListed) return;
  Point point(sizes_.size(), 0);
  do {
    if (allowed_(point)) listed_.push_back(point);
  } while (step(point, sizes_));
  exhaustive_ = listed_.size() <= budget;
  planned_ = std::min(budget, listed_.size());
  if (exhaustive_)
    std::ranges::reverse(listed_);
  else
    std::ranges::shuffle(listed_, random_);
}

void Search::take(const Point& point, std::vector<Point>& batch) {
  if (!seen_.insert(point).second || !allowed_(point)) return;
  batch.push_back(point);
  ++taken_;
}

std::vector<Point> Search::next(size_t count) {
  count = std::min(count, planned_ - taken_);
  std::vector<Point> batch;
  if (!exhaustive_ && start_ && count > 0) take(*start_, batch);
  if (!exhaustive_ && taken_ >= planned_ / 3) take_neighbours(count, batch);
  take_random(count, batch);
  return batch;
}

void Search::take_neighbours(size_t count, std::vector<Point>& batch) {
  // Doubling strides cross a long range in few moves. A point leaves the ranking once all its
  // neighbours are taken, so that no later batch goes through them again.
  for (; !ranking_.empty(); ranking_.erase(ranking_.begin())) {
    const Point& best = ranking_.begin()->second;
    for (size_t stride = 1; stride < std::ranges::max(sizes_); stride *= 2)
      for (size_t i = 0; i < sizes_.size(); ++i)
        for (const size_t index : {best[i] + stride, best[i] - stride}) {
          if (batch.size() >= count) return;
          Point point = best;
          point[i] = index;
          if (index < sizes_[i]) take(point, batch);
        }
  }
}

void Search::take_random(size_t count, std::vector<Point>& batch) {
  for (; batch.size() < count && !listed_.empty(); listed_.pop_back()) take(listed_.back(), batch);
  Point point(sizes_.size());
  for (size_t tries = 0; !exhaustive_ && batch.size() < count && tries < kMaxListed; ++tries) {
    for (size_t i = 0; i < point.size(); ++i) point[i] = random_() % sizes_[i];
    if (allowed_(point)) take(point, batch);
  }
}

}  // namespace vkr::measure
