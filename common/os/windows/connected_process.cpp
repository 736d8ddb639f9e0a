#include "common/os/connected_process.h"

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

// In a ConnectedChild: the values of the handles from which it reads and to which it writes.
constexpr const char* kConnectionVariable = "VKREPLAY_CONNECTION";

}  // namespace

struct Connection::State {
  windows::PipeReader in;
  windows::Handle out;
};

Connection::Connection(std::unique_ptr<State> state) : state_(std::move(state)) {}
Connection::Connection(Connection&&) noexcept = default;
Connection::~Connection() = default;

Connection Connection::to_parent() {
  std::vector<windows::Handle> ends;
  for (const std::string& value : split(variable(kConnectionVariable), ","))
    if (const auto end = reinterpret_cast<HANDLE>(parse_unsigned(value).value_or(0));
        GetFileType(end) == FILE_TYPE_PIPE && SetHandleInformation(end, HANDLE_FLAG_INHERIT, 0))
      ends.emplace_back(end);
  if (ends.size() != 2) throw Error::bad_input("only vkreplay itself can start this command");
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  return Connection(
      std::make_unique<State>(State{windows::PipeReader(std::move(ends[0])), std::move(ends[1])}));
}

void Connection::write(std::string_view bytes) {
  windows::write_all(state_->out.get(), bytes_of(bytes));
}

std::optional<std::string> Connection::read(int timeout_ms) { return state_->in.read(timeout_ms); }

void Connection::close() { state_->out = windows::Handle(); }

ConnectedChild::ConnectedChild(const Command& command, const Path& output_file) {
  windows::Pipe down = windows::make_pipe();
  windows::Pipe up = windows::make_pipe();
  const windows::Handle childs_in = windows::duplicate(down.read_end.get(), true);
  const windows::Handle childs_out = windows::duplicate(up.write_end.get(), true);
  connection_.emplace(Connection(std::make_unique<Connection::State>(
      Connection::State{windows::PipeReader(std::move(up.read_end)), std::move(down.write_end)})));
  Command connected = command;
  connected.environment[kConnectionVariable] =
      strf("{},{}", reinterpret_cast<uintptr_t>(childs_in.get()),
           reinterpret_cast<uintptr_t>(childs_out.get()));
  const windows::Handle output = windows::open_for_child(output_file);
  process_.emplace(
      windows::spawn(connected, {.out = output ? output.get() : GetStdHandle(STD_ERROR_HANDLE),
                                 .errors = output.get(),
                                 .inherited = {childs_in.get(), childs_out.get()},
                                 .dies_with_us = true}));
}

}  // namespace vkr::os
