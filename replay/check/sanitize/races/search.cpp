#include "replay/check/sanitize/races/search.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace vkr::races {
namespace {

// Consecutive bytes of one access.
struct Piece {
  // The address. Each workgroup has shared memory of its own, so its number is in the high word.
  uint64_t begin = 0;
  uint32_t size_bytes = 0;
  uint32_t access = 0;
};

// The accesses of one site to one byte that a later access is compared with: the latest, and the
// latest from another invocation, from another subgroup and from another workgroup than that one.
struct Witnesses {
  uint32_t site = 0;
  std::array<const Piece*, 4> pieces{};
};

class RaceSearch {
 public:
  RaceSearch(const std::vector<Site>& sites, std::vector<OrderedAccess> accesses)
      : sites_(sites), accesses_(std::move(accesses)) {}

  std::vector<Race> search() {
    const std::vector<Piece> pieces = sorted_pieces();
    // Two pieces that overlap both hold the first byte of one of them.
    std::vector<Piece> holding;
    for (size_t next = 0; next < pieces.size();) {
      address_ = pieces[next].begin;
      std::erase_if(holding,
                    [&](const Piece& piece) { return piece.begin + piece.size_bytes <= address_; });
      while (next < pieces.size() && pieces[next].begin == address_)
        holding.push_back(pieces[next++]);
      if (may_race(holding)) search_byte(holding);
    }
    std::vector<Race> races;
    for (const auto& [key, race] : races_)
      if (!race.same_value || !races_.contains({race.sites, race.between_groups, false}))
        races.push_back(race);
    return races;
  }

 private:
  const OrderedAccess& access_of(const Piece& piece) const { return accesses_[piece.access]; }
  const Site& site_of(const Piece& piece) const { return sites_[access_of(piece).site]; }

  std::vector<Piece> sorted_pieces() const {
    std::vector<Piece> pieces;
    pieces.reserve(accesses_.size());
    for (uint32_t i = 0; i < accesses_.size(); ++i) {
      const OrderedAccess& access = accesses_[i];
      const Site& site = sites_[access.site];
      const uint64_t begin =
          access.address + (site.memory == kShared ? uint64_t{access.group + 1} << 32 : 0);
      for (uint64_t line = 0; line < site.lines; ++line)
        pieces.push_back({begin + line * access.stride_bytes, site.size_bytes, i});
    }
    std::sort(pieces.begin(), pieces.end(),
              [](const Piece& a, const Piece& b) { return a.begin < b.begin; });
    return pieces;
  }

  bool may_race(const std::vector<Piece>& pieces) const {
    bool written = false;
    bool several = false;
    bool all_atomic = true;
    for (const Piece& piece : pieces) {
      const Site& site = site_of(piece);
      written = written || site.written;
      several = several || access_of(piece).invocation != access_of(pieces[0]).invocation;
      all_atomic = all_atomic && site.scope == kDevice;
    }
    return written && several && !all_atomic;
  }

  void search_byte(std::vector<Piece>& pieces) {
    // This order does not depend on how the device happened to schedule the invocations.
    std::sort(pieces.begin(), pieces.end(), [&](const Piece& left, const Piece& right) {
      const OrderedAccess& a = access_of(left);
      const OrderedAccess& b = access_of(right);
      if (a.group != b.group) return a.group < b.group;
      if (a.phase != b.phase) return a.phase < b.phase;
      if (a.subgroup != b.subgroup) return a.subgroup < b.subgroup;
      if (a.step != b.step) return a.step < b.step;
      return a.invocation != b.invocation ? a.invocation < b.invocation : a.time < b.time;
    });
    own_stores_.clear();
    for (const Piece& piece : pieces)
      if (site_of(piece).written) own_stores_.push_back(&piece);
    std::ranges::stable_sort(own_stores_, {},
                             [&](const Piece* piece) { return access_of(*piece).invocation; });
    loads_.clear();
    stores_.clear();
    for (const Piece& piece : pieces) {
      const bool written = site_of(piece).written;
      for (const Witnesses& earlier : stores_) compare(earlier, piece);
      if (written)
        for (const Witnesses& earlier : loads_) compare(earlier, piece);
      remember(written ? stores_ : loads_, piece);
    }
  }

  void remember(std::vector<Witnesses>& all, const Piece& piece) const {
    const OrderedAccess& access = access_of(piece);
    const auto found = std::ranges::find(all, access.site, &Witnesses::site);
    if (found == all.end()) return all.push_back({access.site, {&piece}});
    const OrderedAccess& last = access_of(*found->pieces[0]);
    const size_t slot = last.group != access.group             ? 3
                        : last.subgroup != access.subgroup     ? 2
                        : last.invocation != access.invocation ? 1
                                                               : 0;
    found->pieces[slot] = found->pieces[0];
    found->pieces[0] = &piece;
  }

  void compare(const Witnesses& earlier, const Piece& piece) {
    for (const Piece* other : earlier.pieces) {
      if (other == nullptr || std::max(other->begin, piece.begin) != address_) continue;
      const Order order = order_between(sites_, access_of(*other), access_of(piece));
      if (order != Order::kOrdered) add_race(other, &piece, order);
    }
  }

  bool store_one_value(const Piece& a, const Piece& b) const {
    const OrderedAccess& first = access_of(a);
    const OrderedAccess& second = access_of(b);
    return site_of(a).has_value && site_of(b).has_value && first.value == second.value &&
           (first.value == 0 ||
            (first.address == second.address && first.stride_bytes == second.stride_bytes &&
             a.size_bytes == b.size_bytes));
  }

  // A load cannot tell whether a store came first if its own invocation has stored that value.
  bool changes_nothing(const Piece& store, const Piece& other) const {
    if (site_of(other).written) return store_one_value(store, other);
    const OrderedAccess& load = access_of(other);
    const auto after = std::ranges::partition_point(own_stores_, [&](const Piece* piece) {
      const OrderedAccess& access = access_of(*piece);
      return std::pair(access.invocation, access.time) < std::pair(load.invocation, load.time);
    });
    if (after == own_stores_.begin()) return false;
    const Piece& own = **std::prev(after);
    return access_of(own).invocation == load.invocation && access_of(own).phase == load.phase &&
           store_one_value(store, own);
  }

  void add_race(const Piece* a, const Piece* b, Order order) {
    const auto rank = [&](const Piece* piece) {
      const Site& site = site_of(*piece);
      return std::tuple(!site.written, site.atomic, access_of(*piece).site,
                        access_of(*piece).invocation);
    };
    if (rank(b) < rank(a)) std::swap(a, b);
    const OrderedAccess& first = access_of(*a);
    const OrderedAccess& second = access_of(*b);
    const Race found{{first.site, second.site},
                     {first.invocation, second.invocation},
                     first.group != second.group,
                     order == Order::kNotCoherent,
                     changes_nothing(*a, *b)};
    Race& race = races_.try_emplace({found.sites, found.between_groups, found.same_value}, found)
                     .first->second;
    race.invocations = std::min(race.invocations, found.invocations);
    race.lacks_coherence = race.lacks_coherence && found.lacks_coherence;
    ++race.count;
  }

  const std::vector<Site>& sites_;
  std::vector<OrderedAccess> accesses_;
  std::map<std::tuple<std::array<uint32_t, 2>, bool, bool>, Race> races_;
  // These belong to the byte that is being searched.
  uint64_t address_ = 0;
  std::vector<Witnesses> loads_;
  std::vector<Witnesses> stores_;
  std::vector<const Piece*> own_stores_;  // Sorted by invocation, and then by time.
};

// The site of each workgroup barrier that an invocation reaches, and the hash of the way to it.
using BarrierPath = std::vector<std::pair<uint32_t, uint32_t>>;

std::optional<DivergentBarrier> compare_paths(const std::vector<BarrierPath>& paths, uint32_t a,
                                              uint32_t b, bool is_cut_short) {
  const auto [in_a, in_b] = std::ranges::mismatch(paths[a], paths[b]);
  const bool a_ends = in_a == paths[a].end();
  const bool b_ends = in_b == paths[b].end();
  if (is_cut_short ? a_ends || b_ends : a_ends && b_ends) return std::nullopt;
  const auto describe = [&](uint32_t site, uint32_t present, uint32_t absent) {
    const auto times = [&](uint32_t invocation) -> uint32_t {
      return std::ranges::count(paths[invocation], site, &BarrierPath::value_type::first);
    };
    return DivergentBarrier{site, present, absent, times(present), times(absent)};
  };
  if (a_ends) return describe(in_b->first, b, a);
  const DivergentBarrier of_a = describe(in_a->first, a, b);
  // If each waits at a barrier of its own, the one that the other skips is at fault.
  if (b_ends || of_a.times > of_a.times_of_absent) return of_a;
  const DivergentBarrier of_b = describe(in_b->first, b, a);
  return of_b.times > of_b.times_of_absent ? of_b : of_a;
}

}  // namespace

std::vector<Race> find_races(const std::vector<Site>& sites, const EventLog& log,
                             bool implicit_acquire, const std::vector<bool>& ignored) {
  std::vector<OrderedAccess> accesses = order_accesses(sites, log, implicit_acquire);
  std::erase_if(accesses, [&](const OrderedAccess& access) { return ignored[access.group]; });
  return RaceSearch(sites, std::move(accesses)).search();
}

std::vector<DivergentBarrier> find_divergent_barriers(const std::vector<Site>& sites,
                                                      const EventLog& log) {
  std::vector<BarrierPath> paths(size_t{log.groups} * log.group_size);
  for (const Event& event : log.events)
    if (sites[event.site].ends_phase())
      paths[event.invocation].emplace_back(event.site, event.value);
  std::vector<DivergentBarrier> found;
  for (uint32_t first = 0; first < paths.size(); first += log.group_size)
    for (uint32_t other = first + 1; other < first + log.group_size; ++other)
      if (const auto barrier = compare_paths(paths, first, other, log.is_cut_short)) {
        found.push_back(*barrier);
        break;
      }
  return found;
}

}  // namespace vkr::races
