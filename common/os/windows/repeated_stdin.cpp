#include "common/os/repeated_stdin.h"

#include <atomic>
#include <thread>

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

// The input from a pipe, with a file that holds all that has been read from it.
class RecordedPipe {
 public:
  // Other children must not inherit the pipe. Whatever they did with it would wait for our read.
  RecordedPipe() : source_(windows::duplicate(pipe_)) {
    SetStdHandle(STD_INPUT_HANDLE, nothing_.get());
  }
  RecordedPipe(const RecordedPipe&) = delete;
  RecordedPipe& operator=(const RecordedPipe&) = delete;
  ~RecordedPipe() { SetStdHandle(STD_INPUT_HANDLE, pipe_); }

  // Writes the input to `sink` from its start, until it ends or `stops` is set.
  void copy_to(HANDLE sink, const std::atomic<bool>& stops) try {
    recording_.seek(0);
    while (!stops) {
      if (const std::string known = recording_.read_some(); !known.empty()) {
        if (!windows::write_all(sink, bytes_of(known))) return;
      } else if (const std::optional<std::string> fresh = source_.read(20)) {
        recording_.write(bytes_of(*fresh));
        if (!windows::write_all(sink, bytes_of(*fresh))) return;
      } else {
        return;
      }
    }
  } catch (const Error& error) {
    problem_ = error.what();
  }

  void expect_whole() const {
    if (!problem_.empty())
      throw Error::could_not(
          "cannot record stdin for the application's further runs: {}; redirect it from a file",
          problem_);
  }

 private:
  const HANDLE pipe_ = GetStdHandle(STD_INPUT_HANDLE);
  const windows::Handle nothing_ = windows::open_file("NUL", GENERIC_READ, OPEN_EXISTING);
  File recording_ = File::temporary();
  windows::PipeReader source_;
  std::string problem_;
};

// While this object exists, stdin is a new pipe, which a thread fills from the recording.
class StdinFromRecording {
 public:
  explicit StdinFromRecording(RecordedPipe& recorded)
      : thread_([this, &recorded] {
          recorded.copy_to(input_.write_end.get(), stops_);
          input_.write_end = windows::Handle();
        }) {
    SetStdHandle(STD_INPUT_HANDLE, input_.read_end.get());
  }
  StdinFromRecording(const StdinFromRecording&) = delete;
  StdinFromRecording& operator=(const StdinFromRecording&) = delete;
  ~StdinFromRecording() {
    SetStdHandle(STD_INPUT_HANDLE, before_);
    stops_ = true;
    // The thread may be waiting for room in the pipe.
    for (windows::PipeReader rest(std::move(input_.read_end)); rest.read(-1);) {
    }
    thread_.join();
  }

 private:
  const HANDLE before_ = GetStdHandle(STD_INPUT_HANDLE);
  windows::Pipe input_ = windows::make_pipe();
  std::atomic<bool> stops_ = false;
  std::thread thread_;
};

}  // namespace

struct RepeatedStdin::State {
  std::optional<LARGE_INTEGER> file_start;
  std::optional<RecordedPipe> pipe;
};

RepeatedStdin::RepeatedStdin() : state_(std::make_unique<State>()) {
  const HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
  if (GetFileType(input) == FILE_TYPE_DISK)
    SetFilePointerEx(input, {}, &state_->file_start.emplace(), FILE_CURRENT);
  else if (GetFileType(input) == FILE_TYPE_PIPE)
    state_->pipe.emplace();
}

RepeatedStdin::~RepeatedStdin() = default;

void RepeatedStdin::from_start(const std::function<void()>& run) {
  if (state_->file_start &&
      !SetFilePointerEx(GetStdHandle(STD_INPUT_HANDLE), *state_->file_start, nullptr, FILE_BEGIN))
    throw Error::could_not("cannot rewind stdin: {}", windows::last_error_text());
  if (!state_->pipe) return run();
  {
    const StdinFromRecording redirected(*state_->pipe);
    run();
  }
  state_->pipe->expect_whole();
}

}  // namespace vkr::os
