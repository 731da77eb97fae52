#include "sim/model/fit/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace inferometer::sim {
namespace {

constexpr double degrees_of_freedom = 3;
constexpr int max_rounds = 20;
constexpr double slope_step = 1e-3;

Vector newton_move(const std::function<Vector(const Vector&)>& residuals, const Vector& at, Vector current) {
  const std::size_t size = at.size();
  std::vector<Vector> slopes;
  for (std::size_t i = 0; i < size; ++i) {
    Vector moved = at;
    moved[i] += slope_step;
    slopes.push_back(residuals(moved));
  }
  for (std::size_t k = 0; k < current.size(); ++k) {
    const double weight =
        std::sqrt((degrees_of_freedom + 1) / (degrees_of_freedom + current[k] * current[k]));
    for (Vector& slope : slopes) slope[k] = weight * (slope[k] - current[k]) / slope_step;
    current[k] *= weight;
  }
  std::vector<Vector> curvature(size, Vector(size));
  Vector downhill(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) curvature[i][j] = dot(slopes[i], slopes[j]) + (i == j ? 1 : 0);
    downhill[i] = -dot(slopes[i], current) - at[i];
  }
  const Cholesky triangle{std::move(curvature)};
  return triangle.backward(triangle.forward(std::move(downhill)));
}

}  // namespace

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Cholesky::Cholesky(std::vector<Vector> matrix) : rows_{std::move(matrix)} {
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double rest = rows_[i][j];
      for (std::size_t k = 0; k < j; ++k) rest -= rows_[i][k] * rows_[j][k];
      rows_[i][j] = i == j ? std::sqrt(std::max(rest, 1e-12)) : rest / rows_[j][j];
    }
  }
}

Vector Cholesky::forward(Vector values) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (std::size_t k = 0; k < i; ++k) values[i] -= rows_[i][k] * values[k];
    values[i] /= rows_[i][i];
  }
  return values;
}

Vector Cholesky::backward(Vector values) const {
  for (std::size_t i = values.size(); i-- > 0;) {
    for (std::size_t k = i + 1; k < values.size(); ++k) values[i] -= rows_[k][i] * values[k];
    values[i] /= rows_[i][i];
  }
  return values;
}

double surprise(const Vector& unknowns, const Vector& residuals) {
  double sum = dot(unknowns, unknowns);
  for (const double residual : residuals)
    sum += (degrees_of_freedom + 1) * std::log1p(residual * residual / degrees_of_freedom);
  return sum;
}

Vector least_surprising(const std::function<Vector(const Vector&)>& residuals, Vector start) {
  Vector best = std::move(start);
  Vector current = residuals(best);
  double least = surprise(best, current);
  for (int round = 0; round < max_rounds; ++round) {
    const Vector move = newton_move(residuals, best, current);
    const double before = least;
    double share = 1 / std::max({1.0, std::ranges::max(move), -std::ranges::min(move)});
    for (int halvings = 0; halvings < 6 && least == before; ++halvings, share /= 2) {
      Vector tried = best;
      for (std::size_t i = 0; i < tried.size(); ++i) tried[i] += share * move[i];
      Vector found = residuals(tried);
      if (const double value = surprise(tried, found); value < least) {
        least = value;
        best = std::move(tried);
        current = std::move(found);
      }
    }
    if (before - least < 0.01) break;
  }
  return best;
}

}  // namespace inferometer::sim
