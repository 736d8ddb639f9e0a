// Windows' own habits.
#include <gtest/gtest.h>

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr {
namespace {

namespace win = os::windows;

TEST(Windows, ArgumentsSurviveQuoting) {
  const std::vector<std::string> words = {
      "C:/a b/app.exe", "",       "a b",      "\"",         "a\\",
      "a b\\",          "a\\\"b", "\\\\s\\x", "%PATH% & ^", "着\t色"};
  EXPECT_EQ(win::split_command_line(win::command_line_for(words[0], words)), words);
}

TEST(Windows, ABatchFileGetsItsArgumentsAsText) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "my script.cmd", bytes_of("@echo %1 %2\r\n@exit /b 7\r\n"));
  const std::string script = scratch.path() / "my script";
  const os::Finished done = os::run_to_end({{script, "a&b", "c"}});
  EXPECT_EQ(done.out, "\"a&b\" c\r\n");
  EXPECT_EQ(done.exit.code, 7);
  EXPECT_THROW(os::run_to_end({{script, "%PATH%"}}), Error);
}

TEST(Windows, NamesOfVariablesHaveNoCase) {
  os::set_variables({{"Own_Name", "first"}});
  os::Command command = os::shell_command("echo [%Own_Name%] \"a b\"");
  command.environment["OWN_NAME"] = "changed";
  EXPECT_EQ(os::run_to_end(command).out, "[changed] \"a b\"\r\n");
}

TEST(Windows, ACrashIsToldFromAnExitStatus) {
  const os::Exit crashed = os::run_to_end(os::shell_command("exit -1073741819")).exit;
  EXPECT_EQ(crashed.signal, 11);
  EXPECT_EQ(crashed.describe(), "crashed with an access violation (0xc0000005)");
  EXPECT_EQ(os::run_to_end(os::shell_command("exit -1")).exit.signal, 0);
}

TEST(Windows, AFolderThatIsInUseStaysAsItIs) {
  const ScratchFolder scratch;
  for (const char* name : {"new", "old"}) {
    make_folders(scratch.path() / name);
    write_file(scratch.path() / name / name, {});
  }
  // Windows refuses to rename a folder in which any file is open. Wine needs the folder itself.
  for (const char* used : {"new", "old"}) {
    const win::Handle open(CreateFileW((scratch.path() / used).c_str(), GENERIC_READ,
                                       FILE_SHARE_READ, nullptr, OPEN_EXISTING,
                                       FILE_FLAG_BACKUP_SEMANTICS, nullptr));
    EXPECT_THROW(exchange_folders(scratch.path() / "new", scratch.path() / "old"), Error);
    EXPECT_TRUE(fs::exists(scratch.path() / "old/old") && fs::exists(scratch.path() / "new/new"));
  }
}

TEST(Windows, PathsOnDrivesAndOnTheNetwork) {
  EXPECT_EQ(win::long_form(R"(\\server\share\a\..\b)"), LR"(\\?\UNC\server\share\b)");
  EXPECT_EQ(win::long_form("c:/a/./b"), LR"(\\?\c:\a\b)");
  EXPECT_EQ((Path("C:/a") / R"(\\server\share\.\b)").lexically_normal().string(),
            "//server/share/b");
  for (const char* outside : {"C:a", "\\a", "a\\..\\..", "a:stream", "nul"})
    EXPECT_THROW(path_inside("folder", outside), Error) << outside;
  EXPECT_THROW(common_folder({"C:/a/b", "D:/a/b"}), Error);
}

}  // namespace
}  // namespace vkr
