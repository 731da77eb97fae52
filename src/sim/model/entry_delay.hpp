#pragma once

#include <vector>

#include "base/time.hpp"

namespace inferometer::sim {

// The load on one replica, in means.
struct Load {
  double prompt_tokens = 1, output_tokens = 1;
  double in_flight = 1;
};

// The same in logarithms, as loads differ by ratios.
class LogLoad {
 public:
  explicit LogLoad(const Load& load);

  Load load() const;
  double distance(const LogLoad& other) const;
  // The covariance of the delay's logarithm at the two: 1 for equal loads, and towards 0 for other lengths.
  double likeness(const LogLoad& other) const;

 private:
  double prompt_, output_, in_flight_;
};

// From a request's arrival until a step can take it. It stands for all that a server does outside its steps.
struct EntryDelay {
  // Raises or lowers the delay at loads like this one. Front ends that queue or hold prompts back need it.
  struct Bump {
    LogLoad at;
    double weight = 0;
  };

  Duration fixed{};
  double per_token = 0;  // Seconds, for each of the prompt's.
  std::vector<Bump> by_load;

  Duration of(const Load& load) const;
  // `lift` is the sum of the bumps' weights, each times its likeness.
  double seconds(double prompt_tokens, double lift) const;
};

}  // namespace inferometer::sim
