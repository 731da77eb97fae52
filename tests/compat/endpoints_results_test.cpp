#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/random.hpp"
#include "compat/endpoints/results/audit.hpp"
#include "compat/endpoints/results/sorter.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::compat::endpoints {
namespace {

TEST(Sorter, IsAStableSortWhateverItsMemory) {
  using Item = std::pair<std::int64_t, std::string>;
  Rng rng{1};
  std::vector<Item> items;
  for (int i = 0; i < 2000; ++i) {
    const std::size_t size = i % 400 == 1 ? 100'000 : rng.below(200);
    items.emplace_back(static_cast<std::int64_t>(rng.below(50)) - 25,
                       i % 7 == 0 ? "" : std::to_string(i) + std::string(size, 'x'));
  }
  std::vector<Item> expected = items;
  std::ranges::stable_sort(expected, {}, &Item::first);
  for (const std::size_t memory : {1U, 5'000U, 150'000U, 10'000'000U}) {
    const TempFolder folder;
    Sorter sorter{folder.path(), memory};
    for (const auto& [key, text] : items) sorter.add(key, text);
    std::vector<Item> found;
    sorter.drain([&](std::int64_t key, std::string_view text) { found.emplace_back(key, text); });
    EXPECT_TRUE(found == expected) << memory;
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  }
}

TEST(Sorter, SaysWhenItCannotSpill) {
  const TempFolder folder;
  Sorter sorter{folder.path() / "missing", 1};
  EXPECT_THROW(sorter.add(0, "text"), Error);
}

TEST(Audit, FailsFromTheLimitOn) {
  EXPECT_TRUE(judge_audit({100, 100, 8}, {100, 100, 9.99}, 0.25).passed);
  EXPECT_FALSE(judge_audit({100, 100, 8}, {100, 100, 10}, 0.25).passed);
}

TEST(Audit, NeedsEnoughSuccessesInBothPhases) {
  EXPECT_TRUE(judge_audit({100, 90, 8}, {10, 9, 8}, 0.1).passed);
  EXPECT_FALSE(judge_audit({100, 89, 8}, {10, 9, 8}, 0.1).passed);
  EXPECT_FALSE(judge_audit({100, 90, 8}, {10, 8, 1}, 0.1).passed);
}

}  // namespace
}  // namespace inferometer::compat::endpoints
