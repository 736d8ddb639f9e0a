// Wine can make no symbolic link that a Windows program sees as one.
#include <gtest/gtest.h>

#include "common/base/error.h"
#include "replay/store/archive.h"

namespace vkr {
namespace {

TEST(Links, TheOldPackStaysIfALinkCannotBePacked) {
  const ScratchFolder scratch;
  const Path in = scratch.path() / "in";
  const Path pack = scratch.path() / "cap.vkr";
  make_folders(in);
  write_file(in / "capture.json", bytes_of("{}"));
  write_file(pack, bytes_of("old"));
  fs::create_symlink("capture.json", in / "link");
  EXPECT_THROW(write_pack(in, pack), Error);
  EXPECT_EQ(read_file(pack), "old");
}

}  // namespace
}  // namespace vkr
