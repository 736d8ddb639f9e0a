#include "replay/check/sanitize/races/access_order.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

namespace vkr::races {
namespace {

// The least scope that an atomic needs for each element of Release::time.
constexpr std::array<Scope, 2> kLevels{kSubgroup, kDevice};
using Times = std::array<uint32_t, 2>;

void keep_earlier(Times& times, const Times& other) {
  times = {std::min(times[0], other[0]), std::min(times[1], other[1])};
}

// What an invocation has done before an event. Invocations pool this at a control barrier.
struct Past {
  Scope observed = kInvocation;
  Scope acquired = kInvocation;
  std::array<uint8_t, 2> released{};  // The classes of memory, for each of kLevels.

  void add(const Past& other) {
    observed = std::max(observed, other.observed);
    acquired = std::max(acquired, other.acquired);
    released[0] |= other.released[0];
    released[1] |= other.released[1];
  }
};

// What happens first after an event: an atomic write, and one that follows a release of each class.
struct Future {
  Times write{kNever, kNever};
  std::array<Times, kClasses> told{write, write, write, write};
};

// One dynamic instance of a control barrier.
struct Meeting {
  Past past;
  Future future;
  bool is_over = false;
  bool has_future = false;
};

struct InvocationState {
  uint32_t subgroup = 0;
  uint32_t phase = 0;
  uint32_t step = 0;
  uint32_t stride_bytes = 0;
  uint32_t waits_at = 0;  // The meeting of its last event, or 0.
  Past past;
  uint32_t next_step = kNever;
  // From a split barrier's wait back to its arrival: the step of the wait, by whether the scope is
  // the workgroup. What is released there has missed that barrier.
  std::array<std::optional<uint32_t>, 2> missed_steps;
  Future future;
  std::array<Release, kClasses> releases;
};

class AccessOrderer {
 public:
  AccessOrderer(const std::vector<Site>& sites, const EventLog& log, bool implicit_acquire)
      : sites_(sites),
        log_(log),
        implicit_acquire_(implicit_acquire),
        invocations_(size_t{log.groups} * log.group_size),
        phases_(log.groups),
        futures_(log.groups) {
    for (const Site& site : sites) acquired_classes_ |= site.acquires;
  }

  std::vector<OrderedAccess> order() {
    for (const Event& event : log_.events) {
      if (sites_[event.site].kind != Site::kStart) continue;
      invocations_[event.invocation].subgroup = event.address;
      uint32_t& leader = leaders_.try_emplace(subgroup_of(event), event.invocation).first->second;
      leader = std::min(leader, event.invocation);
    }
    for (uint32_t time = 0; time < log_.events.size(); ++time) look_back(time);
    for (const auto& [key, matrix] : matrices_)
      if (matrix.access) accesses_[*matrix.access].value = matrix.value;
    unfinished_ = accesses_.size();
    for (uint32_t time = log_.events.size(); time-- > 0;) look_ahead(time);
    return std::move(accesses_);
  }

 private:
  struct MatrixStore {
    std::optional<size_t> access;
    uint32_t value = 0;
  };

  uint32_t group_of(const Event& event) const { return event.invocation / log_.group_size; }
  std::pair<uint32_t, uint32_t> subgroup_of(const Event& event) const {
    return {group_of(event), invocations_[event.invocation].subgroup};
  }
  uint32_t new_meeting() {
    meetings_.emplace_back();
    return meetings_.size() - 1;
  }

  void look_back(uint32_t time) {
    const Event& event = log_.events[time];
    const Site& site = sites_[event.site];
    InvocationState& self = invocations_[event.invocation];
    if (self.waits_at != 0) {
      self.past.add(meetings_[std::exchange(self.waits_at, 0)].past);
      meetings_[self.step].is_over = true;
    }
    if (site.kind == Site::kStride) self.stride_bytes = event.address;
    for (size_t level = 0; level < kLevels.size(); ++level)
      if (site.scope >= kLevels[level]) self.past.released[level] |= site.releases;
    if (site.kind == Site::kAccess) add_access(time);
    if (site.observes) self.past.observed = std::max(self.past.observed, site.scope);
    if (site.acquires != 0 || (site.observes && implicit_acquire_))
      self.past.acquired = std::max(self.past.acquired, std::min(self.past.observed, site.scope));
    if (site.kind == Site::kArrive && site.execution >= kWorkgroup)
      meetings_[end_of_phase(event)].past.add(self.past);
    if (site.waits()) meet(event);
  }

  uint32_t end_of_phase(const Event& event) {
    Words& phases = phases_[group_of(event)];
    const uint32_t phase = invocations_[event.invocation].phase;
    if (phases.size() == phase) phases.push_back(new_meeting());
    return phases[phase];
  }

  void meet(const Event& event) {
    InvocationState& self = invocations_[event.invocation];
    // Only the active invocations meet at a subgroup barrier: those that arrive before one goes on.
    uint32_t step = 0;
    if (!leaders_.empty()) {
      uint32_t& open = open_meetings_[{subgroup_of(event), event.site}];
      if (open == 0 || meetings_[open].is_over) open = new_meeting();
      self.waits_at = self.step = step = open;
    }
    if (sites_[event.site].ends_phase()) {
      self.waits_at = end_of_phase(event);
      ++self.phase;
      // Otherwise each barrier would make the next phase's atomics on shared memory order it.
      for (uint8_t& released : self.past.released) released &= ~bit_of(kShared);
    }
    if (self.waits_at != 0) meetings_[self.waits_at].past.add(self.past);
    arrivals_.emplace_back(self.waits_at, step);
  }

  void add_access(uint32_t time) {
    const Event& event = log_.events[time];
    const Site& site = sites_[event.site];
    const InvocationState& self = invocations_[event.invocation];
    if (site.execution != kInvocation) {
      const uint32_t leader = site.execution == kSubgroup ? leaders_[subgroup_of(event)]
                                                          : group_of(event) * log_.group_size;
      if (site.has_value) {
        MatrixStore& store =
            matrices_[{leader, event.site, matrix_counts_[{event.invocation, event.site}]++}];
        store.value += event.value * (2 * (event.invocation - leader) + 1);
        if (event.invocation == leader) store.access = accesses_.size();
      }
      if (event.invocation != leader) return;
    }
    Scope announces = kInvocation;
    for (size_t level = 0; level < kLevels.size(); ++level)
      if (site.scope >= kLevels[level] &&
          (site.releases != 0 || (self.past.released[level] & bit_of(site.memory)) != 0))
        announces = kLevels[level];
    accesses_.push_back({event.site, event.invocation, group_of(event), self.subgroup,
                         event.address, site.lines > 1 ? self.stride_bytes : 0, event.value, time,
                         self.phase, self.step, self.past.observed, self.past.acquired, announces});
  }

  void look_ahead(uint32_t time) {
    const Event& event = log_.events[time];
    const Site& site = sites_[event.site];
    InvocationState& self = invocations_[event.invocation];
    Future& of_group = futures_[group_of(event)];
    OrderedAccess* access = unfinished_ > 0 && accesses_[unfinished_ - 1].time == time
                                ? &accesses_[--unfinished_]
                                : nullptr;
    std::optional<uint32_t>& missed_step = self.missed_steps[site.execution >= kWorkgroup ? 1 : 0];
    if (site.waits()) {
      const auto [index, step] = arrivals_.back();
      arrivals_.pop_back();
      Meeting& meeting = meetings_[index];
      if (!std::exchange(meeting.has_future, true) && index != 0) meeting.future = of_group;
      keep_earlier(self.future.write, meeting.future.write);
      for (size_t i = 0; i < kClasses; ++i)
        keep_earlier(self.future.told[i], meeting.future.told[i]);
      missed_step = step;
      if (site.ends_phase()) --self.phase;
    }
    if (site.arrives()) {
      if (const uint32_t step = std::exchange(missed_step, std::nullopt).value_or(0); step != 0)
        self.next_step = std::min(self.next_step, step);
      release(self, of_group, bit_of(kExecution), std::min(site.execution, kWorkgroup));
    }
    for (size_t level = 0; access != nullptr && level < kLevels.size(); ++level) {
      if (!site.written || site.scope < kLevels[level]) continue;
      self.future.write[level] = of_group.write[level] = time;
      if (access->announces >= kLevels[level])
        self.releases[kExecution].time[level] = of_group.told[kExecution][level] = time;
    }
    release(self, of_group,
            site.releases & (implicit_acquire_ && site.atomic ? UINT8_MAX : acquired_classes_),
            site.scope);
    if (access == nullptr) return;
    access->memory = self.releases[site.memory];
    access->execution = self.releases[kExecution];
  }

  static void release(InvocationState& self, Future& of_group, uint8_t classes, Scope scope) {
    if (classes == 0 || scope == kInvocation) return;
    for (size_t i = 0; i < kClasses; ++i) {
      if ((classes >> i & 1) == 0) continue;
      Release& next = self.releases[i];
      next.step = self.next_step;
      if (scope >= kWorkgroup) next.phase = self.phase + (self.missed_steps[1] ? 1 : 0);
      // After a control barrier, another invocation's release passes this one's accesses on.
      keep_earlier(next.time, self.future.told[i]);
      keep_earlier(next.time,
                   {self.future.write[0], scope == kDevice ? self.future.write[1] : kNever});
      keep_earlier(of_group.told[i], next.time);
    }
  }

  const std::vector<Site>& sites_;
  const EventLog& log_;
  bool implicit_acquire_;
  // A release orders nothing in a class of memory that the shader never acquires.
  uint8_t acquired_classes_ = 0;
  std::vector<InvocationState> invocations_;
  // The first invocation of each subgroup. It is empty if the log does not tell subgroups apart.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> leaders_;
  std::vector<Meeting> meetings_{1};  // The first stands for none.
  std::map<std::pair<std::pair<uint32_t, uint32_t>, uint32_t>, uint32_t> open_meetings_;
  std::vector<Words> phases_;    // For each workgroup, the meeting that ends each phase.
  std::vector<Future> futures_;  // For each workgroup.
  // For each event of a barrier, its meeting and its step.
  std::vector<std::pair<uint32_t, uint32_t>> arrivals_;
  // By the first invocation, the site, and how often that site had run before.
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, MatrixStore> matrices_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> matrix_counts_;
  std::vector<OrderedAccess> accesses_;
  size_t unfinished_ = 0;  // How many accesses still lack their releases.
};

Order order_before(const std::vector<Site>& sites, const OrderedAccess& a, const OrderedAccess& b) {
  const Site& first = sites[a.site];
  const Site& second = sites[b.site];
  // A load has nothing to make available, and an atomic is in memory once it has been seen.
  const bool needs_only_execution =
      !first.written || (first.atomic && (first.observes || second.written));
  const Release& release = needs_only_execution ? a.execution : a.memory;
  const Scope learnt = needs_only_execution ? b.observed : b.acquired;
  if (a.group == b.group)
    return release.phase < b.phase || (a.subgroup == b.subgroup && release.step <= b.step) ||
                   (release.time[0] < b.time && learnt != kInvocation)
               ? Order::kOrdered
               : Order::kNone;
  if (release.time[1] >= b.time || learnt != kDevice) return Order::kNone;
  return needs_only_execution || (first.coherent && second.coherent) ? Order::kOrdered
                                                                     : Order::kNotCoherent;
}

}  // namespace

std::vector<OrderedAccess> order_accesses(const std::vector<Site>& sites, const EventLog& log,
                                          bool implicit_acquire) {
  return AccessOrderer(sites, log, implicit_acquire).order();
}

Order order_between(const std::vector<Site>& sites, const OrderedAccess& a,
                    const OrderedAccess& b) {
  const Scope needed = a.group != b.group         ? kDevice
                       : a.subgroup != b.subgroup ? kWorkgroup
                                                  : kSubgroup;
  if (a.invocation == b.invocation || std::min(sites[a.site].scope, sites[b.site].scope) >= needed)
    return Order::kOrdered;
  return a.time < b.time ? order_before(sites, a, b) : order_before(sites, b, a);
}

}  // namespace vkr::races
