// All work with a Vulkan driver runs in a worker, which is another process of this program. A crash
// or a hang in the driver or in a shader is then a result that can be reported. A worker keeps its
// device from one request to the next. ask.h has the typed form of the requests.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/os/process.h"

namespace vkr::process {

// The worker crashed, hung or threw an exception.
struct WorkerFailure {
  ExitStatus status = kCouldNot;
  std::string message;
  // From the FailureAttributions that were in effect, in ascending order. If a GPU was lost, only
  // that of the thread that submitted to it counts.
  std::vector<size_t> suspects;
  bool was_abandoned = false;  // See abandon_worker().

  // The suspects that are known to be at fault.
  std::vector<size_t> culprits() const {
    return was_abandoned || suspects.size() == 1 ? suspects : std::vector<size_t>();
  }
};

struct Isolation {
  std::string driver;  // The ICD manifest of the only driver to use. If empty, all are available.
  double timeout_s = 60;             // The longest time that one Activity may take.
  bool runs_after_gpu_loss = false;  // For one last run that is made safe against the same fault.
};

// What a request has given. The answers that came before a failure stand.
template <typename Answer>
struct Reply {
  std::vector<Answer> answers;
  std::optional<WorkerFailure> failure;
};

// Starts a worker for each driver as it is needed, and another after each failure. One thread at a
// time may use it, and a worker ends with the thread that started it.
class WorkerClient {
 public:
  // The workers start through `launcher`, whose arguments come before their own, with its
  // environment. Their output goes to `output_file`, or else to our stderr.
  explicit WorkerClient(os::Command launcher = {}, Path output_file = {});
  ~WorkerClient();

  // The one that the main thread uses, unless a request needs a launcher.
  static WorkerClient& usual();
  // Makes usual() give this one on the calling thread.
  void make_usual();

  Reply<std::string> exchange(const Isolation& isolation, const char* type,
                              const std::string& request);
  // Ends the workers, so that they hold none of the GPU's memory.
  void stop();

 private:
  class Worker;
  struct Outcome;
  Outcome exchange_with(const Isolation& isolation, const os::Environment& variables,
                        const std::string& message);
  std::unique_ptr<Worker> start(const Isolation& isolation, const os::Environment& variables) const;

  os::Command launcher_;
  Path output_file_;
  // By the driver, and by the variables that a request has asked for.
  std::map<std::pair<std::string, os::Environment>, std::unique_ptr<Worker>> idle_;
};

// Measures how long the workers of the calling thread's requests have a pipeline in the driver's
// compiler.
class CompilingTime {
 public:
  double elapsed_s() const { return now_s() - start_s_; }

 private:
  static double now_s();

  double start_s_ = now_s();
};

// A GPU that hangs or faults is reset, and that can end the user's desktop session. So once any
// worker has lost a GPU, each later request for the same driver fails without being sent. Returns
// what happened, or an empty string if no GPU was lost.
std::string gpu_loss(const Isolation& isolation);
// Adds to gpu_loss() what was running at the time. Only the first call after a loss has an effect.
void name_cause_of_gpu_loss(const Isolation& isolation, const std::string& what_ran);
// Allows requests again, for when the user has asked for another try.
void forget_gpu_loss();

}  // namespace vkr::process
