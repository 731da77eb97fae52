#pragma once

#include <vector>

#include "enforcer/schema/references.hpp"

namespace inferometer::enforcer {

// People write `const` under draft 4 and mean it, while a validator passes over it. So a keyword of another
// draft is enforced where that narrows the output, and refused where it could widen it.
class ForeignKeywords {
 public:
  ForeignKeywords(const std::deque<Json>& values, References& references)
      : values_{values}, references_{references} {}

  void check(const Json& keyword);  // Throws Error.

 private:
  using Visits = std::vector<std::pair<const Json*, bool>>;  // Each with whether it is negated.

  void find_negated();
  void follow(const Json& keyword, bool negated, Visits& waiting);

  const std::deque<Json>& values_;
  References& references_;
  std::vector<bool> negated_;  // By id: whether a value may have to fail it. Filled when first needed.
};

}  // namespace inferometer::enforcer
