// preload/compile_log.cpp writes a file for each run of a compiler.
#include "common/os/watched_build.h"

#include <set>

#include "common/base/text.h"
#include "common/os/signals.h"

namespace vkr::os {

WatchedBuild watch_build(const std::vector<std::string>& command, const Path& library_folder) {
  const ScratchFolder scratch;
  const Path log = scratch.path() / "log";
  make_folders(log);
  // The library is loaded through a symbolic link because a path in LD_PRELOAD cannot contain a
  // space.
  fs::create_symlink(library_folder / "libvkreplay_compile_log.so", scratch.path() / "log.so");
  const std::string preload =
      strf("{} {}", (scratch.path() / "log.so").string(), variable("LD_PRELOAD"));
  Child child({command, {{"LD_PRELOAD", preload}, {"VKREPLAY_COMPILE_LOG", log}}},
              {.stdout_to_stderr = true});
  WatchedBuild build;
  {
    const SignalForwarding forwarding(child);
    build.exit = child.wait();
    forwarding.share_interruption();
  }
  throw_if_interrupted();
  for (const Path& file : std::set<Path>(fs::directory_iterator(log), {}))
    if (const auto words = split(read_file(file), std::string_view("\0", 1)); words.size() > 3)
      build.compilers.push_back({words[0], words[1], {words.begin() + 3, words.end()}});
  return build;
}

}  // namespace vkr::os
