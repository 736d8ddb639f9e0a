// The fuzzers' properties, on seeded mutations of the stored samples.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "common/base/addresses.h"
#include "common/os/files.h"
#include "tests/fuzz/targets.h"

namespace vkr {
namespace {

constexpr int kRounds = 400;

std::vector<std::string> samples(const char* file) {
  std::set<Path> paths;
  for (const auto& entry : fs::directory_iterator(SAMPLES))
    if (entry.is_directory()) paths.insert(entry.path() / file);
  std::vector<std::string> texts;
  for (const Path& path : paths) texts.push_back(read_file(path));
  return texts;
}

void find_values(Json& json, std::vector<Json*>& values) {
  for (Json& value : json) {
    values.push_back(&value);
    if (value.is_structured()) find_values(value, values);
  }
}

TEST(CaptureReader, RefusesOrKeepsWholeWhateverValueIsChanged) {
  const Json odd = {nullptr,    0,          1,     3,  -1,     0.5,  4096,          1U << 31,
                    UINT32_MAX, 1ULL << 62, 1e300, "", "0x10", true, Json::array(), Json::object()};
  std::mt19937 random(1);
  for (const std::string& text : samples("capture.json")) {
    int accepted = 0;
    for (int round = 0; round < kRounds; ++round) {
      Json json = Json::parse(text);
      std::vector<Json*> values;
      find_values(json, values);
      const Json other =
          round % 3 == 0 ? *values[random() % values.size()] : odd[random() % odd.size()];
      *values[random() % values.size()] = other;
      accepted += fuzz::read_capture(bytes_of(json.dump())) ? 1 : 0;
    }
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, kRounds / 2);
  }
}

TEST(SpirvReader, RefusesOrReadsWhateverWordsAreChanged) {
  std::mt19937 random(2);
  for (const std::string& text : samples("shader.spv")) {
    int accepted = 0;
    for (int round = 0; round < kRounds; ++round) {
      Words words = spirv::words_from(bytes_of(text), "sample");
      for (int change = 0; change <= round % 4; ++change) {
        const uint32_t values[] = {0, UINT32_MAX, static_cast<uint32_t>(random() % 64),
                                   words[random() % words.size()]};
        words[random() % words.size()] = values[random() % 4];
      }
      if (round % 10 == 0) words.resize(random() % words.size());
      accepted += fuzz::read_spirv(bytes_of(words)) ? 1 : 0;
    }
    EXPECT_GT(accepted, 0);
    EXPECT_LT(accepted, kRounds);
  }
}

TEST(AddressMap, FindsABufferForJustTheAddressesThatSomeBufferHas) {
  std::mt19937 random(3);
  for (int round = 0; round < kRounds; ++round) {
    AddressMap map;
    std::vector<Range> buffers;
    for (size_t i = 0; i < 5; ++i) {
      const uint64_t address = 1 + random() % 60;
      map.add(i, address, buffers.emplace_back(Range{address, address + 1 + random() % 20}).size());
    }
    for (uint64_t address = 0; address < 90; ++address) {
      const auto place = map.find(address);
      ASSERT_EQ(place.has_value(), std::ranges::any_of(buffers, [&](Range range) {
                  return address >= range.begin && address <= range.end;
                }));
      bool is_scanned = false;
      map.scan(bytes_at(&address, sizeof address),
               [&](uint64_t, AddressMap::Place) { is_scanned = true; });
      ASSERT_EQ(is_scanned, place.has_value());
      if (!place) continue;
      ASSERT_EQ(buffers[place->buffer].begin + place->offset, address);
      ASSERT_LE(address, buffers[place->buffer].end);
    }
  }
}

}  // namespace
}  // namespace vkr
