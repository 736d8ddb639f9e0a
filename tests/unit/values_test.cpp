#include <gtest/gtest.h>

#include "common/base/error.h"
#include "replay/inspect/values/npy.h"
#include "replay/inspect/values/slice.h"

namespace vkr {
namespace {

using Numbers = std::vector<uint64_t>;

TEST(Slices, AShapeIsReadAsPeopleTypeIt) {
  for (const char* text : {"4,64", "4x64", "(4, 64)", "-1,64", "4,-1"})
    EXPECT_EQ(parse_shape(text, 256), (Numbers{4, 64})) << text;
  for (const char* text : {"", "5,64", "-1,-1", "0,4", "four", "4294967296,4294967296"})
    EXPECT_THROW(parse_shape(text, 256), Error) << text;
}

TEST(Slices, NameElementsInCOrder) {
  EXPECT_EQ(slice_indices("1:3,2", {4, 8}, 100), (Numbers{10, 18}));
  EXPECT_EQ(slice_indices("3", {4, 8}, 2), (Numbers{24, 25}));
  EXPECT_EQ(index_text(18, {4, 8}), "2,2");
  for (const char* text : {"4", "1,2,3", "a:b"})
    EXPECT_THROW(slice_indices(text, {4, 8}, 100), Error) << text;
}

TEST(Npy, AFileThatIsCutAnywhereIsRefused) {
  const TypedArray array{Scalar::kU16, {2, 3}, {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0}};
  const Bytes file = npy_file(array);
  EXPECT_EQ(parse_npy(file, "x.npy").bytes, array.bytes);
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(parse_npy(ByteView(file).first(size), "x.npy"), Error) << size;
}

}  // namespace
}  // namespace vkr
