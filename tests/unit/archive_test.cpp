#include "replay/store/archive.h"

#include <gtest/gtest.h>

#include "common/base/error.h"
#include "common/os/process.h"

namespace vkr {
namespace {

class Archive : public testing::Test {
 protected:
  Archive() {
    make_folders(in_ / "empty folder");
    write_file(in_ / "capture.json", bytes_of("{}"));
    write_file(in_ / long_name_, bytes_of(std::string(3000, 'x')));
    fs::create_hard_link(in_ / long_name_, in_ / (long_name_ + " again"));
  }

  Path at(const std::string& name) const { return scratch_.path() / name; }

  Path unpack(const Path& file) {
    Path folder = at(strf("out{}", ++unpacked_));
    make_folders(folder);
    read_pack(file, folder);
    return folder;
  }

  // The message with which unpacking fails.
  std::string refusal(const Path& file) {
    try {
      unpack(file);
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), kBadInput);
      return error.what();
    }
    return "it was unpacked";
  }

  void run_tar(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "tar");
    const os::Finished done = os::run_to_end({arguments, {}, scratch_.path()});
    EXPECT_TRUE(done.exit.ok()) << done.errors;
  }

  void expect_same_contents(const Path& folder) const {
    EXPECT_TRUE(fs::is_directory(folder / "empty folder"));
    EXPECT_EQ(read_file(folder / "capture.json"), "{}");
    EXPECT_EQ(read_file(folder / long_name_), std::string(3000, 'x'));
    EXPECT_TRUE(fs::equivalent(folder / long_name_, folder / (long_name_ + " again")));
  }

  ScratchFolder scratch_;
  Path in_ = at("in");
  Path pack_ = at("cap.vkr");
  std::string long_name_ = "é" + std::string(120, 'n');
  int unpacked_ = 0;
};

TEST_F(Archive, KeepsLongNamesHardLinksAndEmptyFolders) {
  write_pack(in_, pack_);
  expect_same_contents(unpack(pack_) / "cap");
  run_tar({"-xf", "cap.vkr"});
  expect_same_contents(at("cap"));
}

TEST_F(Archive, IgnoresTimesPermissionsAndScratchFolders) {
  write_pack(in_, pack_);
  const std::string first = read_file(pack_);
  const std::filesystem::path file = (in_ / "capture.json").native();
  last_write_time(file, last_write_time(file) - std::chrono::days(9));
  permissions(file, std::filesystem::perms::owner_all);
  const ScratchFolder unfinished(in_);
  write_pack(in_, pack_);
  EXPECT_EQ(read_file(pack_), first);
}

TEST_F(Archive, OpensAReleasedPack) {
  EXPECT_FALSE(fs::is_empty(unpack(Path(SAMPLES) / "set-v1.vkr")));
}

TEST_F(Archive, OpensCompressedPax) {
  run_tar({"--format=pax", "-czf", "in.tar.gz", "in"});
  EXPECT_TRUE(is_pack(at("in.tar.gz")));
  expect_same_contents(unpack(at("in.tar.gz")) / "in");
}

TEST_F(Archive, NoticesACutAnywhere) {
  write_pack(in_, pack_);
  const std::string whole = read_file(pack_);
  // The last block is the second half of the end marker, which is optional.
  for (size_t size = 512; size < whole.size() - 512; size += 256) {
    write_file(pack_, bytes_of(whole.substr(0, size)));
    EXPECT_TRUE(is_pack(pack_)) << size;
    EXPECT_EQ(refusal(pack_),
              pack_.string() + " is damaged: it is cut short. Copy or pack it again")
        << size;
  }
}

TEST_F(Archive, NoticesADamagedHeader) {
  write_pack(in_, pack_);
  write_file(pack_, bytes_of(replace_all(read_file(pack_), "empty folder", "empty f0lder")));
  EXPECT_NE(refusal(pack_).find("header is wrong"), std::string::npos);
}

TEST_F(Archive, RefusesDuplicatesAndSymbolicLinks) {
  run_tar({"--hard-dereference", "-cf", "twice.tar", "in/capture.json", "in/capture.json"});
  EXPECT_NE(refusal(at("twice.tar")).find("it has in/capture.json twice"), std::string::npos);
  ASSERT_TRUE(os::run_to_end({{"ln", "-s", "capture.json", "link"}, {}, in_}).exit.ok());
  run_tar({"-cf", "link.tar", "in"});
  EXPECT_NE(refusal(at("link.tar")).find("neither a file nor a folder"), std::string::npos);
}

TEST_F(Archive, RefusesHugeContentsBeforeWritingThem) {
  std::filesystem::resize_file((in_ / "capture.json").native(), 512 << 20);
  run_tar({"--sparse", "-cf", "huge.tar", "in/capture.json"});
  EXPECT_NE(refusal(at("huge.tar")).find("unpacks to more than"), std::string::npos);
  EXPECT_TRUE(fs::is_empty(at("out1")));
}

TEST_F(Archive, TellsPacksFromOtherFiles) {
  write_file(at("empty"), {});
  write_file(at("zeros"), Bytes(4096));
  const Path sample = Path(SAMPLES) / "capture-v1";
  for (const Path& path : {at("empty"), at("zeros"), at("missing"), in_, sample / "capture.json",
                           sample / "shader.spv", fs::directory_iterator(sample / "blobs")->path()})
    EXPECT_FALSE(is_pack(path)) << path.string();
  EXPECT_TRUE(is_pack(Path(SAMPLES) / "set-v1.vkr"));
}

}  // namespace
}  // namespace vkr
