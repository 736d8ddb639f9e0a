#include "replay/worker/protocol/overlap.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include "common/os/signals.h"
#include "replay/worker/protocol/client.h"

namespace vkr::process {
namespace {

constexpr unsigned kMostRunners = 8;
// With so many jobs that have the GPU or wait for it, another would only delay them.
constexpr size_t kMostGpuUsers = 3;
// The captures of the running jobs share the GPU's memory.
constexpr uint64_t kMostLoadedBytes = 1 << 30;

uint64_t size_bytes_of(const Capture& capture) {
  uint64_t total = 0;
  for (const Region& region : capture.regions) total += region.size_bytes;
  return total;
}

// A thread that runs jobs. It outlives them, since a worker ends with the thread that started it.
struct Runner {
  enum State { kIdle, kHasTurn, kWaitsForWorker, kWantsTurn };

  State state = kIdle;
  std::function<void()> job;
  uint64_t number_of_job = 0;
  uint64_t size_bytes = 0;
  int cores = 0;
  int compilations = 0;
  bool wants_gpu = false;
  std::set<std::pair<std::string, PipelineState>> pipelines;  // Of all its jobs.
  WorkerClient own_client;
  std::thread thread;
};

thread_local Runner* runner_of_thread = nullptr;

// The thread that calls run() decides who gets the turn.
class Runners {
 public:
  // The first runner uses `usual`.
  explicit Runners(WorkerClient& usual) : usual_(usual) {}
  ~Runners() {
    change([&] { is_ending_ = true; });
    for (Runner& runner : runners_) runner.thread.join();
  }

  void run(const std::function<std::optional<OverlappingJob>()>& next) {
    std::unique_lock lock(mutex_);
    std::optional<OverlappingJob> job;
    for (;; changed_.notify_all(), changed_.wait(lock)) {
      if (count(Runner::kHasTurn) > 0 || resume_oldest()) continue;
      try {
        if (!failure_ && !job && has_room())
          if (std::optional<OverlappingJob> made = next()) job.emplace(std::move(*made));
        if (!failure_ && job && start(*job)) job.reset();
      } catch (...) {
        failure_ = std::current_exception();
      }
      if (count(Runner::kIdle) == runners_.size()) break;
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  void give_turn_away(Runner& runner, int compilations) {
    const std::lock_guard lock(mutex_);
    if (runner.state == Runner::kWaitsForWorker && runner.compilations == compilations) return;
    runner.state = Runner::kWaitsForWorker;
    runner.compilations = compilations;
    changed_.notify_all();
  }

  void lock_gpu(Runner& runner) {
    std::unique_lock lock(mutex_);
    runner.wants_gpu = true;
    if (gpu_owner_ == nullptr) {
      gpu_owner_ = &runner;
      return;
    }
    // The owner may need the turn before it can unlock the GPU.
    runner.state = Runner::kWaitsForWorker;
    changed_.notify_all();
    changed_.wait(lock, [&] { return gpu_owner_ == &runner; });
  }

  void unlock_gpu() {
    change([&] {
      gpu_owner_->wants_gpu = false;
      gpu_owner_ = oldest(&Runner::wants_gpu);
    });
  }

  void take_turn(Runner& runner) {
    std::unique_lock lock(mutex_);
    if (runner.state == Runner::kHasTurn) return;
    runner.state = Runner::kWantsTurn;
    runner.compilations = 0;
    changed_.notify_all();
    changed_.wait(lock, [&] { return runner.state == Runner::kHasTurn; });
  }

 private:
  void change(const std::function<void()>& how) {
    const std::lock_guard lock(mutex_);
    how();
    changed_.notify_all();
  }

  size_t count(Runner::State state) const {
    return std::ranges::count(runners_, state, &Runner::state);
  }

  Runner* oldest(const std::function<bool(const Runner&)>& is_wanted) {
    Runner* found = nullptr;
    for (Runner& one : runners_)
      if (is_wanted(one) && (found == nullptr || one.number_of_job < found->number_of_job))
        found = &one;
    return found;
  }

  bool resume_oldest() {
    Runner* next = oldest([](const Runner& one) { return one.state == Runner::kWantsTurn; });
    if (next != nullptr) next->state = Runner::kHasTurn;
    return next != nullptr;
  }

  bool has_room() const {
    unsigned busy_cores = 0;
    size_t gpu_users = 0;
    for (const Runner& one : runners_) {
      busy_cores +=
          one.state == Runner::kWaitsForWorker ? std::max(one.compilations, one.cores) : 0;
      gpu_users += one.wants_gpu ? 1 : 0;
    }
    return count(Runner::kWaitsForWorker) < kMostRunners && gpu_users < kMostGpuUsers &&
           busy_cores < std::max(std::thread::hardware_concurrency(), 2U);
  }

  // Returns false if the job must wait for memory.
  bool start(const OverlappingJob& job) {
    const uint64_t size_bytes = size_bytes_of(job.capture);
    uint64_t loaded_bytes = 0;
    for (const Runner& one : runners_) loaded_bytes += one.size_bytes;
    if (loaded_bytes > 0 && loaded_bytes + size_bytes > kMostLoadedBytes) return false;
    const std::pair pipeline(job.capture.shader, job.capture.pipeline);
    Runner* chosen = nullptr;
    for (Runner& one : runners_)
      if (one.state == Runner::kIdle &&
          (chosen == nullptr ||
           (one.pipelines.contains(pipeline) && !chosen->pipelines.contains(pipeline))))
        chosen = &one;
    if (chosen == nullptr) chosen = &add_runner();
    chosen->pipelines.insert(pipeline);
    chosen->job = [run = job.run, limit = os::time_limit()] {
      os::set_time_limit(limit);
      os::throw_if_interrupted();
      run();
    };
    chosen->number_of_job = ++jobs_;
    chosen->size_bytes = size_bytes;
    chosen->cores = job.cores;
    chosen->state = Runner::kHasTurn;
    return true;
  }

  Runner& add_runner() {
    Runner& runner = runners_.emplace_back();
    runner.thread = std::thread([this, &runner, is_first = runners_.size() == 1] {
      runner_of_thread = &runner;
      (is_first ? usual_ : runner.own_client).make_usual();
      serve(runner);
      WorkerClient::usual().stop();
    });
    return runner;
  }

  void serve(Runner& runner) {
    for (std::unique_lock lock(mutex_);; changed_.notify_all()) {
      changed_.wait(lock, [&] { return is_ending_ || runner.state == Runner::kHasTurn; });
      if (is_ending_) return;
      lock.unlock();
      std::exception_ptr failure;
      try {
        std::exchange(runner.job, nullptr)();
      } catch (...) {
        failure = std::current_exception();
      }
      take_turn(runner);
      lock.lock();
      if (!failure_) failure_ = failure;
      runner.state = Runner::kIdle;
      runner.size_bytes = 0;
    }
  }

  WorkerClient& usual_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Runner> runners_;
  Runner* gpu_owner_ = nullptr;
  uint64_t jobs_ = 0;
  std::exception_ptr failure_;
  bool is_ending_ = false;
};

std::optional<Runners>& runners() {
  // The usual client must be destroyed after them.
  WorkerClient::usual();
  static std::optional<Runners> all;
  return all;
}

}  // namespace

void run_overlapping(const std::function<std::optional<OverlappingJob>()>& next) {
  if (runner_of_thread != nullptr) {
    while (const std::optional<OverlappingJob> job = next()) job->run();
    return;
  }
  if (!runners()) runners().emplace(WorkerClient::usual());
  runners()->run(next);
}

void run_overlapping(size_t count, const std::function<const Capture&(size_t)>& capture_of,
                     const std::function<void(size_t)>& run) {
  size_t started = 0;
  run_overlapping([&]() -> std::optional<OverlappingJob> {
    if (started == count) return std::nullopt;
    const size_t index = started++;
    return OverlappingJob{capture_of(index), [&run, index] { run(index); }};
  });
}

void stop_workers() {
  runners().reset();
  WorkerClient::usual().stop();
}

bool is_in_job() { return runner_of_thread != nullptr; }

void give_turn_away(int compilations) {
  if (runner_of_thread != nullptr) runners()->give_turn_away(*runner_of_thread, compilations);
}

void take_turn() {
  if (runner_of_thread != nullptr) runners()->take_turn(*runner_of_thread);
}

GpuLock::GpuLock() {
  if (runner_of_thread != nullptr) runners()->lock_gpu(*runner_of_thread);
}

GpuLock::~GpuLock() {
  if (runner_of_thread != nullptr) runners()->unlock_gpu();
}

}  // namespace vkr::process
