#include <gtest/gtest.h>

#include "common/base/error.h"
#include "common/format/capture_folder.h"
#include "common/format/capture_writer.h"
#include "common/json/json.h"

namespace vkr {
namespace {

const Path kSample = Path(SAMPLES) / "capture-v1";

TEST(Captures, Version1IsReadWhole) {
  const Json stored = Json::parse(read_file(kSample / "capture.json"));
  for (const Json& change : Json::diff(stored, capture_to_json(CaptureFolder(kSample).capture())))
    EXPECT_TRUE(change["op"] == "add" || change["path"] == "/version") << change;
}

TEST(Captures, StoreEqualStretchesOnceAndAppearWhole) {
  const CaptureFolder sample(kSample);
  const ScratchFolder scratch;
  Bytes contents((9 << 20) + 3, 7);
  contents.back() = 8;
  Capture capture = sample.capture();
  CaptureWriter writer(scratch.path());
  for (Region& region : capture.regions) {
    region.size_bytes = contents.size();
    region.before = region.after = writer.store(contents);
  }
  writer.describe(capture, sample.spirv());
  ASSERT_FALSE(fs::exists(scratch.path() / "out"));
  ASSERT_TRUE(writer.publish(scratch.path() / "out"));

  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path() / "out/blobs"), {}), 2);
  Bytes read(contents.size());
  for (const Extent& extent : capture.regions[0].after)
    CaptureFolder(scratch.path() / "out")
        .read(extent, std::span(read).subspan(extent.range.begin, extent.range.size()));
  EXPECT_TRUE(read == contents);
}

TEST(Captures, AnyValueInAnyPlaceIsTakenOrRefusedCleanly) {
  const Json stored = Json::parse(read_file(kSample / "capture.json"));
  const Json flat = stored.flatten();
  size_t refused = 0;
  for (const auto& place : flat.items())
    for (const Json& value :
         {Json(), Json(-1), Json(1e300), Json(UINT64_MAX), Json("../x"), Json::array({1})}) {
      Json changed = stored;
      changed[Json::json_pointer(place.key())] = value;
      try {
        const Capture capture = capture_from_json(changed, "capture.json");
        for (const View& view : capture.views)
          ASSERT_TRUE(!view.region ||
                      view.range.end <= capture.regions.at(*view.region).size_bytes);
      } catch (const Error& error) {
        ASSERT_EQ(error.status(), kBadInput) << place.key();
        ++refused;
      }
    }
  EXPECT_GT(refused, 4 * flat.size());
}

}  // namespace
}  // namespace vkr
