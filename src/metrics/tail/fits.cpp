#include "metrics/tail/fits.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace inferometer::metrics::tail {
namespace {

constexpr std::size_t fewest_in_group = 3;
constexpr std::size_t max_windows = 8;

// A range of a trait's order.
struct Block {
  std::size_t from = 0, to = 0;
  double sum = 0;

  double size() const { return static_cast<double>(to - from); }
  double mean() const { return sum / size(); }
};

// One for each value of the trait.
std::vector<Block> blocks_of(const Trait& trait, std::span<const double> timings) {
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < trait.order.size(); ++i) {
    if (i == 0 || trait.values[trait.order[i]] != trait.values[trait.order[i - 1]]) blocks.push_back({i});
    blocks.back().to = i + 1;
    blocks.back().sum += timings[trait.order[i]];
  }
  return blocks;
}

// Isotonic regression, by pooling adjacent violators.
std::vector<Block> rising_blocks(const std::vector<Block>& blocks) {
  std::vector<Block> pooled;
  for (Block block : blocks) {
    for (; !pooled.empty() && pooled.back().mean() >= block.mean(); pooled.pop_back())
      block = {pooled.back().from, block.to, pooled.back().sum + block.sum};
    pooled.push_back(block);
  }
  return pooled;
}

// The range that rises most above `level` in all.
Block highest_range(std::span<const double> excess, double level) {
  Block best;
  Block open;
  for (std::size_t i = 0; i < excess.size(); ++i) {
    if (open.sum <= level * open.size()) open = {i, i};
    open = {open.from, i + 1, open.sum + excess[i]};
    if (open.sum - level * open.size() > best.sum - level * best.size()) best = open;
  }
  return best;
}

std::vector<Block> slow_windows(const Trait& trait, std::span<const double> timings, double usual) {
  std::vector<double> excess;
  excess.reserve(timings.size());
  for (const std::uint32_t row : trait.order) excess.push_back(timings[row] - usual);
  const auto gain_of = [](const Block& block) {
    return block.size() < fewest_in_group ? 0 : block.sum * block.mean();
  };
  const double highest = std::ranges::max(excess);
  std::vector<Block> windows;
  while (windows.size() < max_windows) {
    Block best;
    for (const double share : {0.5, 0.35, 0.25, 0.15, 0.08}) {
      const Block range = highest_range(excess, share * highest);
      if (gain_of(range) > gain_of(best)) best = range;
    }
    if (gain_of(best) <= (windows.empty() ? 0 : gain_of(windows.front()) / 3)) break;
    std::ranges::fill(std::span{excess}.first(best.to).subspan(best.from), -highest * best.size());
    windows.push_back(best);
  }
  for (Block& window : windows) window.sum += usual * window.size();
  return windows;
}

// Stirling's series, as std::lgamma writes a global.
double log_factorial(std::size_t number) {
  const auto n = static_cast<double>(number);
  return number < 2 ? 0 : n * std::log(n) - n + std::log(2 * std::numbers::pi * n) / 2 + 1 / (12 * n);
}

double log_choices(std::size_t all, std::size_t taken) {
  return log_factorial(all) - log_factorial(taken) - log_factorial(all - taken);
}

}  // namespace

Trait::Trait(Shape its_shape, std::vector<double> its_values)
    : shape{its_shape}, values{std::move(its_values)}, order(values.size()) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t row) { return values[row]; });
}

Fit fit(const Trait& trait, std::span<const double> timings) {
  Fit result;
  std::vector<Block> blocks;
  if (trait.shape == Shape::windows) {
    blocks = slow_windows(trait, timings, quantile_of({timings.begin(), timings.end()}, 0.25));
    for (const Block& block : blocks) result.windows.emplace_back(block.from, block.to);
  } else {
    blocks = blocks_of(trait, timings);
    if (trait.shape == Shape::rising) blocks = rising_blocks(blocks);
    if (trait.shape == Shape::named)
      std::erase_if(blocks, [](const Block& block) { return block.size() < fewest_in_group; });
  }

  const auto count = static_cast<double>(timings.size());
  const double total = std::accumulate(timings.begin(), timings.end(), 0.0);
  double rest_count = count;
  double rest_sum = total;
  for (const Block& block : blocks) {
    rest_count -= block.size();
    rest_sum -= block.sum;
  }
  std::vector<double>& levels = result.effects;
  levels.assign(timings.size(), rest_count > 0 ? rest_sum / rest_count : 0);
  for (const Block& block : blocks) {
    for (std::size_t i = block.from; i < block.to; ++i) levels[trait.order[i]] = block.mean();
  }
  const double base = quantile_of(levels, 0.1);
  for (double& level : levels) {
    result.gain += (level - total / count) * (level - total / count);
    level = std::max(level - base, 0.0);
  }
  return result;
}

double log_chance(std::size_t all, std::size_t marked, std::size_t drawn, std::size_t hits) {
  if (hits * all <= marked * drawn) return 0;
  const auto log_exactly = [&](std::size_t k) {
    return log_choices(marked, k) + log_choices(all - marked, drawn - k) - log_choices(all, drawn);
  };
  const double first = log_exactly(hits);
  double sum = 1;
  for (std::size_t k = hits + 1; k <= std::min({marked, drawn, hits + 50}); ++k)
    sum += std::exp(log_exactly(k) - first);
  return first + std::log(sum);
}

double quantile_of(std::vector<double> values, double share) {
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace inferometer::metrics::tail
