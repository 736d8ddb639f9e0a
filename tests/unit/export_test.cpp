#include <gtest/gtest.h>

#include <algorithm>

#include "replay/find/export/held_data.h"
#include "replay/find/export/readme.h"
#include "replay/find/export/reduce.h"

namespace vkr {
namespace {

class ReproducerReadme : public testing::Test {
 protected:
  bool has(const std::string& part, std::optional<double> max_nmse = {}) const {
    return readme_text(captured_, expected_, result_, failure_, max_nmse).find(part) !=
           std::string::npos;
  }

  Capture captured_;
  Capture expected_;
  ExportResult result_;
  std::string failure_;
};

TEST_F(ReproducerReadme, NamesTheDeviceOfTheExpectedOutputAndTheTolerance) {
  captured_.device.name = "failing GPU";
  expected_.device.name = "reference GPU";
  EXPECT_TRUE(has("Captured on: failing GPU") && has("expected.bin, from: reference GPU"));
  EXPECT_TRUE(has("Every bit must match"));
  EXPECT_TRUE(has("squared error of 0.25", 0.25) && !has("Every bit must match", 0.25));
}

TEST_F(ReproducerReadme, ExpectsNoOutputOfADispatchThatLostTheDevice) {
  expected_.lost_device = true;
  EXPECT_TRUE(has("the device is not lost") && !has("expected.bin, from"));
}

TEST_F(ReproducerReadme, KeepsTheTextOfACaptureInsideItsBlock) {
  captured_.application.program = "a\n# heading\x1b[2J";
  EXPECT_TRUE(has("\n    # heading") && !has("\n# heading") && !has("\x1b"));
}

TEST_F(ReproducerReadme, ListsTheDriversVariablesButNotTheLoaders) {
  captured_.application.environment = {{"RADV_DEBUG", "nocache"}, {"VK_DRIVER_FILES", "mine"}};
  EXPECT_TRUE(has("RADV_DEBUG=nocache") && !has("VK_DRIVER_FILES"));
}

TEST_F(ReproducerReadme, SaysWhereAReducedGridStarts) {
  EXPECT_FALSE(has("Reduced to"));
  result_.reduction = {.groups = {1, 2, 1}, .base_group = {5, 0, 0}};
  EXPECT_TRUE(has("Reduced to 1,2,1 workgroups from workgroup 5,0,0"));
}

TEST(Reductions, KeepUniformBuffersAndDeviceAddressesWhole) {
  EXPECT_TRUE(is_kept_whole({.type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC}));
  EXPECT_TRUE(is_kept_whole({.holds_addresses = true}));
  EXPECT_FALSE(is_kept_whole({.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}));
  EXPECT_FALSE(is_kept_whole({.type = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE}));
}

TEST(HeldDataOfAPack, NamesTheFilesThatAUserAdded) {
  const ScratchFolder scratch;
  const Path capture = scratch.path() / "cap";
  fs::copy(Path(SAMPLES) / "capture-v1", capture, fs::copy_options::recursive);
  const auto held = [&](HeldData::Kind kind) {
    const std::vector<HeldData> all = data_in_pack(capture, {capture});
    const auto found = std::ranges::find(all, kind, &HeldData::kind);
    return found != all.end() ? held_data_lines({*found}).at(0) : "";
  };
  EXPECT_EQ(held(HeldData::kOtherFiles), "");
  write_file(capture / "notes.txt", bytes_of("private"));
  EXPECT_TRUE(held(HeldData::kOtherFiles).ends_with("(7 B): notes.txt"));
  EXPECT_NE(held(HeldData::kSource), "");
  fs::remove_all(capture / "source");
  EXPECT_EQ(held(HeldData::kSource), "");
}

}  // namespace
}  // namespace vkr
