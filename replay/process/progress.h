// Messages and progress lines on stderr.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace vkr::process {

// Prints "vkreplay: " and the line.
void print_message(const std::string& line);

// Does the same, unless the program has run for less than two seconds or printed another progress
// line within the last second. Any thread may call it.
void progress(const std::string& line);

// While it exists, a line says what goes on whenever nothing has been printed for a few seconds.
class Heartbeat {
 public:
  Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

 private:
  void beat();

  std::mutex mutex_;
  std::condition_variable wakeup_;
  bool has_ended_ = false;
  std::thread thread_;
};

// Prints the line, which must complete "still …". A Heartbeat repeats it.
void print_activity(const std::string& line);

}  // namespace vkr::process
