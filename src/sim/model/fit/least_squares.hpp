#pragma once

#include <functional>
#include <vector>

namespace inferometer::sim {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b);

// The lower triangle whose product with its transpose is a positive definite matrix.
class Cholesky {
 public:
  explicit Cholesky(std::vector<Vector> matrix);

  Vector forward(Vector values) const;   // Divides by the triangle.
  Vector backward(Vector values) const;  // Divides by its transpose.

 private:
  std::vector<Vector> rows_;
};

// Twice the negative logarithm of the probability of unknowns that are standard normal beforehand, and of
// residuals that follow Student's t, under which one wild measurement moves little.
double surprise(const Vector& unknowns, const Vector& residuals);

// Lowers that by Gauss-Newton steps.
Vector least_surprising(const std::function<Vector(const Vector&)>& residuals, Vector start);

}  // namespace inferometer::sim
