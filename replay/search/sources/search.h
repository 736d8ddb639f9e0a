// Chooses which points of a space to try next. The same results lead to the same choices, which
// is what lets a search resume.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace vkr::measure {

// An index into the values of each dimension.
using Point = std::vector<size_t>;

class Search {
 public:
  // All allowed points are tried if there are at most `budget`. The search begins at `start`. A
  // quarter of each later batch is random, and the rest are neighbours of the best points so far.
  // A search that is cut short has therefore tried the most promising points.
  Search(std::vector<size_t> sizes, std::function<bool(const Point&)> allowed, size_t budget,
         const std::optional<Point>& start = std::nullopt);

  bool exhaustive() const { return exhaustive_; }
  // How many points will be tried, at most.
  size_t planned() const { return planned_; }

  // Up to `count` new points; none when the search is over.
  std::vector<Point> next(size_t count);
  // Lower is better. A point that failed needs no score.
  void record(const Point& point, double score) { ranking_.emplace(score, point); }

 private:
  void take(const Point& point, std::vector<Point>& batch);
  void take_neighbours(size_t count, std::vector<Point>& batch);
  void take_random(size_t count, std::vector<Point>& batch);

  std::vector<size_t> sizes_;
  std::function<bool(const Point&)> allowed_;
  size_t planned_;
  bool exhaustive_ = false;
  std::vector<Point> listed_;   // What is left of all allowed points, if they could be listed.
  std::optional<Point> start_;  // Until it is taken.
  std::set<Point> seen_;
  size_t taken_ = 0;
  std::multimap<double, Point> ranking_;
  std::mt19937_64 random_{1};
};

}  // namespace vkr::measure
