#include "sim/model/fit/least_squares.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace inferometer::sim {
namespace {

constexpr int max_rounds = 25;
constexpr double slope_step = 0.15;
constexpr double max_move = 1.5;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Gauss-Jordan on the damped normal equations, which are positive definite and so need no pivoting.
Vector damped_move(const std::vector<Vector>& slopes, const Vector& residuals, double damping) {
  const std::size_t size = slopes.size();
  std::vector<Vector> rows(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (const Vector& other : slopes) rows[i].push_back(dot(slopes[i], other));
    rows[i][i] += damping;
    rows[i].push_back(-dot(slopes[i], residuals));
  }
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j <= size; ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  Vector move(size);
  for (std::size_t i = 0; i < size; ++i)
    move[i] = std::clamp(rows[i][size] / rows[i][i], -max_move, max_move);
  return move;
}

}  // namespace

Solution least_squares(const std::function<Vector(const Vector&)>& residuals, Vector start) {
  Vector current = residuals(start);
  Solution best{std::move(start), dot(current, current)};
  int idle_rounds = 0;
  for (int round = 0; round < max_rounds && idle_rounds < 2; ++round) {
    const double step = round % 2 == 0 ? slope_step : -slope_step;
    std::vector<Vector> slopes;
    for (std::size_t i = 0; i < best.point.size(); ++i) {
      Vector point = best.point;
      point[i] += step;
      Vector& slope = slopes.emplace_back(residuals(point));
      std::ranges::transform(slope, current, slope.begin(),
                             [&](double a, double b) { return (a - b) / step; });
    }
    const Solution before = best;
    const Vector residuals_before = current;
    for (const double damping : {1e-4, 1e-3, 1e-2, 1e-1, 1.0}) {
      Vector point = damped_move(slopes, residuals_before, damping);
      std::ranges::transform(point, before.point, point.begin(), std::plus{});
      Vector tried = residuals(point);
      if (dot(tried, tried) >= best.squares) continue;
      best = {std::move(point), dot(tried, tried)};
      current = std::move(tried);
    }
    idle_rounds = best.squares < 0.99 * before.squares ? 0 : idle_rounds + 1;
  }
  return best;
}

}  // namespace inferometer::sim
