#include "common/os/repeated_stdin.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/error.h"
#include "common/os/posix/internal.h"
#include "common/os/signals.h"

namespace vkr::os {

// The input from a pipe or a socket, with a file that holds all that has been read from it.
class RecordedStream {
 public:
  RecordedStream() : source_(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)) {
    // The folder is removed at once, and the open file lives on without a name.
    const ScratchFolder scratch;
    recording_ = posix::FileDescriptor(
        open((scratch.path() / "stdin").c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (source_.get() < 0 || recording_.get() < 0) problem_ = posix::errno_text();
    expect_whole();
  }

  int source() const { return source_.get(); }

  // Writes the input to `sink` from its start, until it ends or `stop` is closed.
  void copy_to(int sink, int stop) {
    char chunk[1 << 16];
    for (off_t sent = 0; problem_.empty();) {
      const ssize_t known = pread(recording_.get(), chunk, sizeof chunk, sent);
      if (known < 0) problem_ = posix::errno_text();
      if (known < 0 || (known == 0 && ended_)) return;
      pollfd ends[] = {{stop, POLLIN, 0},
                       known > 0 ? pollfd{sink, POLLOUT, 0} : pollfd{source_.get(), POLLIN, 0}};
      if (poll(ends, 2, -1) <= 0) continue;
      if (ends[0].revents != 0) return;
      if (known == 0) {
        record_more();
      } else if (const ssize_t count = write(sink, chunk, known); count >= 0) {
        sent += count;
      } else if (errno != EAGAIN) {
        problem_ = posix::errno_text();
      }
    }
  }

  void expect_whole() const {
    if (!problem_.empty())
      throw Error::could_not(
          "cannot record stdin for the application's further runs: {}; redirect it from a file",
          problem_);
  }

 private:
  void record_more() {
    const std::optional<std::string> text = posix::read_available(source_.get(), 0);
    ended_ = !text;
    if (text && !posix::write_all(recording_.get(), bytes_of(*text)))
      problem_ = posix::errno_text();
  }

  posix::FileDescriptor source_;
  posix::FileDescriptor recording_;
  bool ended_ = false;
  std::string problem_;
};

// While this object exists, stdin is a new pipe, which a thread fills from the stream.
class StdinFromRecording {
 public:
  explicit StdinFromRecording(RecordedStream& stream) : stream_(stream) {
    fcntl(input_.write_end.get(), F_SETFL, O_NONBLOCK);
    thread_ = start_thread_without_signals([this] {
      stream_.copy_to(input_.write_end.get(), stop_.read_end.get());
      input_.write_end = posix::FileDescriptor();
    });
    dup2(input_.read_end.get(), STDIN_FILENO);
  }
  StdinFromRecording(const StdinFromRecording&) = delete;
  StdinFromRecording& operator=(const StdinFromRecording&) = delete;
  ~StdinFromRecording() {
    stop_.write_end = posix::FileDescriptor();
    thread_.join();
    dup2(stream_.source(), STDIN_FILENO);
  }

 private:
  RecordedStream& stream_;
  posix::Pipe input_ = posix::make_pipe();
  posix::Pipe stop_ = posix::make_pipe();
  std::thread thread_;
};

struct RepeatedStdin::State {
  off_t file_start = -1;  // Negative unless stdin is a file.
  std::optional<RecordedStream> stream;
};

RepeatedStdin::RepeatedStdin() : state_(std::make_unique<State>()) {
  struct stat about {};
  if (fstat(STDIN_FILENO, &about) != 0) return;
  if (S_ISREG(about.st_mode) || S_ISBLK(about.st_mode))
    state_->file_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  else if (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode))
    state_->stream.emplace();
}

RepeatedStdin::~RepeatedStdin() = default;

void RepeatedStdin::from_start(const std::function<void()>& run) {
  if (state_->file_start >= 0 && lseek(STDIN_FILENO, state_->file_start, SEEK_SET) < 0)
    throw Error::could_not("cannot rewind stdin: {}", posix::errno_text());
  if (!state_->stream) return run();
  {
    const StdinFromRecording redirected(*state_->stream);
    run();
  }
  state_->stream->expect_whole();
}

}  // namespace vkr::os
