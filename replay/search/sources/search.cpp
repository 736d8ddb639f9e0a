#include "replay/search/sources/search.h"

#include <algorithm>
#include <utility>

namespace vkr::measure {
namespace {

constexpr size_t kMaxListed = 1 << 20;

bool step(Point& point, const std::vector<size_t>& sizes) {
  for (size_t i = point.size(); i-- > 0; point[i] = 0)
    if (++point[i] < sizes[i]) return true;
  return false;
}

// The nearest come first. Steps in two dimensions follow constants that must move together, and
// doubling strides cross a long range in few moves.
std::vector<Point> neighbours_of(const Point& centre, const std::vector<size_t>& sizes) {
  const auto moves_from = [&](const Point& from, size_t first, size_t stride) {
    std::vector<std::pair<Point, size_t>> moves;
    for (size_t i = first; i < sizes.size(); ++i)
      for (const size_t index : {from[i] + stride, from[i] - stride})
        if (index < sizes[i]) moves.emplace_back(from, i).first[i] = index;
    return moves;
  };
  std::vector<Point> points;
  for (size_t stride = 1; stride < std::ranges::max(sizes); stride *= 2) {
    const auto moves = moves_from(centre, 0, stride);
    for (const auto& [point, dimension] : moves) points.push_back(point);
    if (stride > 1) continue;
    for (const auto& [point, dimension] : moves)
      for (const auto& second : moves_from(point, dimension + 1, 1)) points.push_back(second.first);
  }
  return points;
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
  if (count > 0 && start_) take(*std::exchange(start_, std::nullopt), batch);
  take_neighbours(count - count / 4, batch);
  take_random(count, batch);
  return batch;
}

// A point leaves the ranking once all its neighbours are taken, so that no later batch goes through
// them again.
void Search::take_neighbours(size_t count, std::vector<Point>& batch) {
  for (; !ranking_.empty(); ranking_.erase(ranking_.begin()))
    for (const Point& point : neighbours_of(ranking_.begin()->second, sizes_)) {
      if (batch.size() >= count) return;
      take(point, batch);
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
