#include "common/os/process.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/process_tree.h"
#include "common/os/signals.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

struct Crash {
  DWORD status;
  int signal;
  const char* text;
};
// Any other status from 0xC0000000 to 0xCFFFFFFF is a crash too.
constexpr Crash kCrashes[] = {
    {0xC0000005, windows::kSigsegv, "crashed with an access violation"},
    {0xC00000FD, windows::kSigsegv, "crashed with a stack overflow"},
    {0xC000001D, windows::kSigill, "crashed with an illegal instruction"},
    {0xC0000094, windows::kSigfpe, "crashed with a division by zero"},
    {0xC0000409, windows::kSigabrt, "aborted"},
    {0xC0000135, windows::kSigabrt, "could not start, since a DLL is missing"},
    {0xC0000139, windows::kSigabrt, "could not start, since a DLL lacks a function"},
    {0xE06D7363, windows::kSigabrt, "crashed with a C++ exception"},
    {0xC000013A, windows::kSigint, "was ended by Ctrl-C"},
    {windows::kTerminatedStatus, windows::kSigkill, "was ended"}};

std::optional<Crash> crash_of(DWORD status) {
  if (const auto* known = std::ranges::find(kCrashes, status, &Crash::status);
      known != std::end(kCrashes))
    return *known;
  if (status >> 28 == 0xC) return Crash{status, windows::kSigabrt, "crashed"};
  return std::nullopt;
}

std::optional<Path> program_at(const Path& path) {
  constexpr const char* kExtensions[] = {".com", ".exe", ".bat", ".cmd"};
  const bool has_extension =
      std::ranges::count(kExtensions, lower_case(path.extension().string())) > 0;
  // The alias of a program from Microsoft's Store cannot be opened, but it has attributes. Those of
  // an absent file have every bit set.
  for (const char* extension : kExtensions)
    if (const Path file = has_extension ? path : Path(path) += extension;
        (GetFileAttributesW(windows::long_form(file).c_str()) & FILE_ATTRIBUTE_DIRECTORY) == 0)
      return absolute_path(file);
  return std::nullopt;
}

// As cmd.exe does, this looks in the working directory first.
Path program_to_start(const std::string& name) {
  std::optional<Path> program;
  if (NeedCurrentDirectoryForExePathW(windows::to_wide(name).c_str())) program = program_at(name);
  if (!program) program = find_program(name);
  if (!program) throw Error::bad_input("cannot run {}: there is no such program", name);
  return *program;
}

// Lets a child inherit these handles alone, whatever other threads start at the same time.
class InheritedHandles {
 public:
  explicit InheritedHandles(std::vector<HANDLE> handles) : handles_(std::move(handles)) {
    std::erase(handles_, nullptr);
    SIZE_T size_bytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size_bytes);
    memory_.resize(size_bytes);
    InitializeProcThreadAttributeList(list(), 1, 0, &size_bytes);
    if (!handles_.empty())
      UpdateProcThreadAttribute(list(), 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, handles_.data(),
                                handles_.size() * sizeof(HANDLE), nullptr, nullptr);
  }
  InheritedHandles(const InheritedHandles&) = delete;
  InheritedHandles& operator=(const InheritedHandles&) = delete;
  ~InheritedHandles() { DeleteProcThreadAttributeList(list()); }

  bool has_any() const { return !handles_.empty(); }
  LPPROC_THREAD_ATTRIBUTE_LIST list() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(memory_.data());
  }

 private:
  std::vector<HANDLE> handles_;
  Bytes memory_;
};

windows::Handle job_that_ends_with_us(HANDLE process) {
  windows::Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  // The second flag keeps a crash from waiting in a dialog.
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job.get(), process);
  return job;
}

}  // namespace

std::unique_ptr<Child::State> windows::spawn(const Command& command, const Start& start) {
  const Path program = program_to_start(command.arguments[0]);
  std::wstring line = command_line_for(program, command.arguments);
  std::wstring environment = environment_block(command.environment);
  const auto stream = [](HANDLE given, DWORD ours) {
    return duplicate(given != nullptr ? given : GetStdHandle(ours), true);
  };
  const Handle in = stream(nullptr, STD_INPUT_HANDLE);
  const Handle out = stream(start.out, STD_OUTPUT_HANDLE);
  const Handle errors = stream(start.errors, STD_ERROR_HANDLE);
  std::vector<HANDLE> handles = start.inherited;
  handles.insert(handles.end(), {in.get(), out.get(), errors.get()});
  InheritedHandles inherited(std::move(handles));
  STARTUPINFOEXW startup{{sizeof startup}, inherited.list()};
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = in.get();
  startup.StartupInfo.hStdOutput = out.get();
  startup.StartupInfo.hStdError = errors.get();

  const DWORD flags = start.flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                      CREATE_SUSPENDED | (command.own_group ? CREATE_NEW_PROCESS_GROUP : 0);
  // A program sees this form as its own path, and many cannot use the long one.
  const Path file = is_batch_file(program) ? shell_program() : program;
  const std::wstring name = file.native().size() < MAX_PATH ? file.native() : long_form(file);
  const Path directory = command.directory.empty() ? Path() : absolute_path(command.directory);
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(name.c_str(), line.data(), nullptr, nullptr, inherited.has_any(), flags,
                      environment.data(), directory.empty() ? nullptr : directory.c_str(),
                      &startup.StartupInfo, &started))
    throw Error::bad_input("cannot run {}: {}", command.arguments[0], last_error_text());
  const Handle thread(started.hThread);
  Child::State state{started.dwProcessId, Handle(started.hProcess)};
  if (start.dies_with_us) state.job = job_that_ends_with_us(started.hProcess);
  ResumeThread(thread.get());
  return std::make_unique<Child::State>(std::move(state));
}

windows::Handle windows::open_for_child(const Path& path) {
  if (path.empty()) return Handle();
  // Programs of Cygwin, MSYS2 and Git Bash cannot write to a handle that may only append.
  Handle file = open_file(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS);
  if (!file) {
    const std::string cause = last_error_text();
    throw Error::could_not("cannot open {}: {}", path.string(), cause);
  }
  SetFilePointerEx(file.get(), {}, nullptr, FILE_END);
  return file;
}

std::string Exit::describe() const {
  if (const std::optional<Crash> crash = crash_of(code))
    return strf("{} ({:#010x})", crash->text, crash->status);
  return strf("exited with status {}", code);
}

int Exit::status_to_pass_on() const { return code; }

bool Exit::is_unknown_command() const { return code == 9009; }

Child::Child(const Command& command, const Redirection& redirection) {
  const windows::Handle out = windows::open_for_child(redirection.stdout_file);
  // Two streams that go to one file must share its position.
  const windows::Handle errors = out && redirection.stderr_file == redirection.stdout_file
                                     ? windows::duplicate(out.get())
                                     : windows::open_for_child(redirection.stderr_file);
  state_ = windows::spawn(
      command,
      {redirection.stdout_to_stderr ? GetStdHandle(STD_ERROR_HANDLE) : out.get(), errors.get()});
}

Child::Child(std::unique_ptr<State> state) : state_(std::move(state)) {}

Child::~Child() {
  // A child that is stuck in a GPU driver may not die at once. It is then left to the system.
  kill();
  wait_for(10'000);
}

ProcessId Child::id() const { return state_->id; }

Exit Child::wait() { return *wait_for(static_cast<int>(INFINITE)); }

std::optional<Exit> Child::wait_for(int timeout_ms) {
  if (!exit_ && WaitForSingleObject(state_->process.get(), timeout_ms) != WAIT_TIMEOUT) {
    DWORD status = 255;  // A status that is lost must not read as success.
    GetExitCodeProcess(state_->process.get(), &status);
    exit_ = Exit{static_cast<int>(status), crash_of(status).value_or(Crash{}).signal};
  }
  return exit_;
}

void Child::terminate_group() {
  ProcessTree processes;
  processes.add(id());
  processes.terminate();
}

void Child::kill() {
  if (!exit_) TerminateProcess(state_->process.get(), windows::kTerminatedStatus);
}

Finished run_to_end(const Command& command) {
  windows::Pipe out = windows::make_pipe();
  windows::Pipe errors = windows::make_pipe();
  Child child(windows::spawn(command, {out.write_end.get(), errors.write_end.get()}));
  out.write_end = windows::Handle();
  errors.write_end = windows::Handle();
  windows::PipeReader readers[] = {windows::PipeReader(std::move(out.read_end)),
                                   windows::PipeReader(std::move(errors.read_end))};
  Finished finished;
  for (bool is_open = true; is_open;) {
    throw_if_interrupted();
    const std::optional<std::string> text = readers[0].read(10);
    const std::optional<std::string> error_text = readers[1].read(text ? 0 : 10);
    finished.out += text.value_or("");
    finished.errors += error_text.value_or("");
    is_open = text || error_text;
  }
  finished.exit = child.wait();
  throw_if_interrupted();
  return finished;
}

// The working directory is not searched, since it may be a folder that came from someone else.
std::optional<Path> find_program(const Path& name) {
  if (name.empty()) return std::nullopt;
  if (name.has_parent_path()) return program_at(name);
  for (const std::string& folder : split(replace_all(variable("PATH"), "\"", ""), ";"))
    if (std::optional<Path> program = program_at(Path(folder) / name)) return program;
  return std::nullopt;
}

ProcessId this_process_id() { return GetCurrentProcessId(); }

Path this_program() {
  return windows::filled_by(
      [](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); });
}

std::string this_program_name() { return this_program().filename().string(); }

}  // namespace vkr::os
