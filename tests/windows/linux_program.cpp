// Under Wine, runs the Linux program that has this one's name, such as glslc. Debian has none of
// them for Windows, and CreateProcess gives no way to wait for a Linux program.
#include <windows.h>

#include "common/base/text.h"
#include "common/os/console.h"
#include "common/os/process.h"

namespace {

// Wine's drive Z: is Linux's root.
std::string linux_text(const std::string& text) {
  return vkr::replace_all(vkr::replace_all(text, "\\", "/"), "Z:/", "/");
}

}  // namespace

int main(int argc, char** argv) {
  using namespace vkr;
  const ScratchFolder scratch;
  const std::vector<std::string> arguments = os::own_arguments(argc, argv);
  std::vector<std::string> words = arguments;
  words[0] = os::this_program().stem();
  for (std::string& word : words) word = shell_word(linux_text(word));
  std::string line =
      strf("cd {0} && {1} >{2}/out 2>{2}/errors", shell_word(linux_text(fs::current_path())),
           join(words, " "), shell_word(linux_text(scratch.path())));
  const auto run = reinterpret_cast<int (*)(const char* const*, int)>(reinterpret_cast<void*>(
      GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "__wine_unix_spawnvp")));
  const char* const shell[] = {"/bin/sh", "-c", line.c_str(), nullptr};
  const int status = run(shell, TRUE);
  // A compiler's list of dependencies has Linux's paths.
  for (size_t i = 1; i + 1 < arguments.size(); ++i)
    if (const Path list = arguments[i + 1];
        (arguments[i] == "-MF" || arguments[i] == "--depfile") && fs::exists(list))
      write_file(list, bytes_of(replace_all(read_file(list), " /", " Z:/")));
  os::write_stdout(read_file(scratch.path() / "out"));
  os::write_stderr(read_file(scratch.path() / "errors"));
  return status;
}
