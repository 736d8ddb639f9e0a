// What common/os/ promises on every system.
#include <gtest/gtest.h>

#include <set>

#include "common/base/error.h"
#include "common/os/home.h"
#include "common/os/lock.h"
#include "common/os/signals.h"
#include "common/os/system.h"

namespace vkr {
namespace {

std::set<std::string> files_in(const Path& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) names.insert(entry.path().lexically_relative(folder).string());
  return names;
}

TEST(Os, LongPathsInAnyScriptWork) {
  const ScratchFolder scratch;
  Path deep = "a b";
  for (int i = 0; i < 12; ++i) deep /= "é, шейдер, 着色器 and 🙂 in a long name";
  make_folders(scratch.path() / deep);
  replace_file(scratch.path() / deep / "x", bytes_of("1\r\n2\n\x1A"));
  EXPECT_FALSE(append_to_file(scratch.path() / deep / "x", bytes_of("3"), false));
  fs::copy(scratch.path() / "a b", scratch.path() / "copy", fs::copy_options::recursive);
  fs::remove_all(scratch.path() / "a b");
  fs::rename(scratch.path() / "copy", scratch.path() / "a b");
  EXPECT_EQ(read_file(scratch.path() / deep / "x"),
            "1\r\n2\n\x1A"
            "3");
  EXPECT_EQ(files_in(scratch.path()), std::set{deep.string() + "/x"});
  EXPECT_EQ(deep.string().find('\\'), std::string::npos);
}

TEST(Os, FoldersAreExchangedAndNothingIsLeft) {
  const ScratchFolder scratch;
  for (const char* name : {"new", "old"}) {
    make_folders(scratch.path() / name);
    write_file(scratch.path() / name / name, {});
  }
  EXPECT_FALSE(move_if_vacant(scratch.path() / "new", scratch.path() / "old"));
  exchange_folders(scratch.path() / "new", scratch.path() / "old");
  EXPECT_EQ(files_in(scratch.path()), (std::set<std::string>{"new/old", "old/new"}));
  EXPECT_THROW(exchange_folders(scratch.path() / "absent", scratch.path() / "old"), Error);
  EXPECT_EQ(files_in(scratch.path()), (std::set<std::string>{"new/old", "old/new"}));
}

TEST(Os, ALockCoversWhatLiesDirectlyInItsFolder) {
  const ScratchFolder scratch;
  for (const char* name : {"set/a", "set/b", "other"}) make_folders(scratch.path() / name);
  const auto is_free = [&](const char* name) {
    return os::finish_within(0.5, [&] { const os::WriteLock lock(scratch.path() / name); });
  };
  {
    const os::WriteLock lock(scratch.path() / "set/a");
    EXPECT_FALSE(is_free("set/./a"));
    EXPECT_FALSE(is_free("set"));
    EXPECT_TRUE(is_free("set/b") && is_free("other"));
  }
  EXPECT_TRUE(is_free("set"));
}

TEST(Os, NamesThatWindowsForbidsAreKnown) {
  for (const char* name :
       {"CON", "aux.glsl", "com1.x.y", "nul .txt", "a:b", "a\\b", "a?", "a.", "a ", "a\n"})
    EXPECT_FALSE(is_portable_name(name)) << name;
  for (const char* name : {"console", "aux_1.glsl", "com10", ".git", "a b", "é"})
    EXPECT_TRUE(is_portable_name(name)) << name;
  for (const char* shader : {"aux.main", "CON", "blur.", "a::b<1>", "nul"})
    EXPECT_TRUE(is_portable_name(file_name_part(shader))) << shader;
}

TEST(Os, GlobsMeanTheSameEverywhere) {
  for (const auto& [pattern, text] : {std::pair("*", ""),
                                      {"a*c", "abcbc"},
                                      {"a?c", "abc"},
                                      {"q[4-6]_*", "q5_k"},
                                      {"[!a]x", "bx"},
                                      {"[]a]", "]"},
                                      {"a\\*", "a*"},
                                      {"a[", "a["},
                                      {"*/*", "a/b"}})
    EXPECT_TRUE(os::matches_glob(pattern, text)) << pattern;
  for (const auto& [pattern, text] : {std::pair("", "a"),
                                      {"a*c", "abcb"},
                                      {"a?", "a"},
                                      {"q[4-6]", "q7"},
                                      {"[!a]x", "ax"},
                                      {"a\\*", "ab"},
                                      {"A", "a"}})
    EXPECT_FALSE(os::matches_glob(pattern, text)) << pattern;
}

TEST(Os, HomeDirectoriesOfWindowsAreHidden) {
  EXPECT_EQ(os::without_home(
                R"(C:\Users\Ann Lee\a "d:\\users\\bo\\b" -IC:/Users/Cy O'Neil/c C:\Users\di and)"),
            R"(~\a "~\\b" -I~/c ~ and)");
  const std::string others = R"(C:\Users\ C:\Usersx\ann D:\data\Users\bo)";
  EXPECT_EQ(os::without_home(others), others);
}

}  // namespace
}  // namespace vkr
