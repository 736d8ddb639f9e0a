// Divides the time limit of `optimize` among its stages.
#pragma once

#include <array>
#include <functional>

namespace vkr {

// How long the application takes.
struct RunCost {
  double start_s = 0;  // Of a server, until it is warm. It is 0 for any other application.
  double run_s = 0;    // One run, or one load of a server.
};

// A stage plans to end in time for the later ones. One that takes longer is interrupted, so that
// the whole ends within 10% or 10 s of the limit.
class Schedule {
 public:
  // In the order in which they run.
  enum Stage { kPreparing, kSearch, kFinalists, kOtherDispatches, kChoice, kConfirmation, kStages };

  using Seconds = std::array<double, kStages>;

  // `elapsed_s` gives the time since the start. Ending the application may take `ending_s`.
  Schedule(double limit_s, double ending_s, std::function<double()> elapsed_s);

  // Reserves time for the stages that run the application. Returns false, and reserves none, if too
  // little is left for them.
  bool reserve(const RunCost& cost, bool times_wall);
  // Sets the part of kChoice that the application will spend on compiling the finalists.
  void reserve_for_compiling(double seconds);
  // A limit with which an application of that cost can be optimized.
  static double sufficient_limit_s(const RunCost& cost);

  double elapsed_s() const { return elapsed_s_(); }
  // From now until the stage should end, and until it must. The first may be negative.
  double planned_s(Stage stage) const {
    return planned_end_s_ - elapsed_s() - after_s(reserved_s_, stage);
  }
  double most_s(Stage stage) const { return last_s_ - elapsed_s() - after_s(kept_s_, stage); }
  double reserved_s(Stage stage) const { return reserved_s_[stage]; }

  // Runs `work` for at most that share of most_s(). Returns false if it was interrupted.
  bool run(Stage stage, const std::function<void()>& work, double share = 1);
  void note_cut() { was_cut_ = true; }
  // Whether the time limit has left some work undone.
  bool was_cut() const { return was_cut_; }

 private:
  static double after_s(const Seconds& seconds, Stage stage);

  double limit_s_;
  double last_s_;
  double planned_end_s_;
  std::function<double()> elapsed_s_;
  Seconds reserved_s_{};
  Seconds kept_s_{};  // What an earlier stage that takes too long must leave of that.
  double compiling_s_ = 0;
  bool was_cut_ = false;
};

}  // namespace vkr
