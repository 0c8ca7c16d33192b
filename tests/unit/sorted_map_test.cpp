#include "engine/sorted_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace oomlint::engine {
namespace {

using NumberMap = SortedMap<unsigned, unsigned>;
using PlainMap = std::map<unsigned, unsigned>;

void expectSameEntries(const NumberMap &map, const PlainMap &plain) {
  using Entries = std::vector<std::pair<unsigned, unsigned>>;
  EXPECT_EQ(Entries(map.begin(), map.end()), Entries(plain.begin(), plain.end()));
  EXPECT_EQ(map.size(), plain.size());
  EXPECT_EQ(map.empty(), plain.empty());
  for (const auto &[key, value] : plain) {
    ASSERT_TRUE(map.find(key));
    EXPECT_EQ(*map.find(key), value);
  }
}

TEST(SortedMap, AgreesWithStdMapAndLeavesItsCopiesAlone) {
  constexpr unsigned kKeys = 3000;
  std::mt19937 random(1); // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  std::vector<std::pair<NumberMap, PlainMap>> copies;
  NumberMap map;
  PlainMap plain;
  for (unsigned step = 0; step < 20'000; ++step) {
    const unsigned key = random() % kKeys;
    if (step % 3 == 0) {
      map.erase(key);
      plain.erase(key);
      EXPECT_FALSE(map.find(key));
    } else {
      const auto [value, isNew] = map.obtain(key);
      value = step;
      EXPECT_EQ(isNew, plain.insert_or_assign(key, step).second);
    }
    if (step % 1000 == 0) copies.emplace_back(map, plain);
  }
  ASSERT_GT(map.runCount(), 4);
  map.editEach([](unsigned key, unsigned &value) { value = key; });
  for (auto &[key, value] : plain) value = key;
  copies.emplace_back(map, plain);

  const auto isLow = [](const auto &entry) { return entry.first < kKeys / 2; };
  map.eraseIf(isLow);
  std::erase_if(plain, isLow);
  expectSameEntries(map, plain);
  for (unsigned key = 0; key < kKeys; ++key) map.erase(key);
  expectSameEntries(map, {});
  for (const auto &[copy, expected] : copies) expectSameEntries(copy, expected);
}

TEST(SortedMap, AChangeToACopyLeavesTheOtherRunsShared) {
  NumberMap map;
  for (unsigned key = 0; key < 10'000; ++key) map[key] = key;
  NumberMap copy = map;
  copy[5000] = 0;
  std::size_t compared = 0;
  std::vector<unsigned> differing;
  for (auto ours = map.begin(), theirs = copy.begin(); ours != map.end(); ++compared) {
    if (ours == theirs) {
      ours.skipRun();
      theirs.skipRun();
    } else if (const auto &entry = *ours++; entry != *theirs++) {
      differing.push_back(entry.first);
    }
  }
  EXPECT_EQ(differing, std::vector{5000U});
  EXPECT_LT(compared, 1000);
}

} // namespace
} // namespace oomlint::engine
