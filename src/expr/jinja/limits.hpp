#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace inferometer::expr::jinja {

constexpr std::size_t max_source_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_value_bytes = std::size_t{128} << 20U;  // Also of the output.
constexpr int max_nesting = 100;                                  // Of blocks, brackets and data.
constexpr int max_depth = 600;  // Of an expression's tree, and of evaluation, macro calls included.
constexpr std::int64_t max_range = 100'000;
constexpr std::size_t max_entries = 10'000;  // Of one dict.
constexpr std::uint64_t default_max_steps = 30'000'000;
constexpr std::size_t bytes_per_step = 32;

// A fault in a template or its data. With no line, it is on the one being run.
struct Fault : std::runtime_error {
  explicit Fault(const std::string& problem, int at_line = 0) : std::runtime_error{problem}, line{at_line} {}

  int line;
};

inline void check_size(std::size_t bytes) {
  if (bytes > max_value_bytes) {
    throw Fault{"a value or the output is over the limit of " + std::to_string(max_value_bytes >> 20U) +
                " MiB"};
  }
}

// Counts work, so that no template runs for long or fills the memory.
class Budget {
 public:
  explicit Budget(std::uint64_t max_steps) : max_steps_{max_steps} {}

  void spend(std::uint64_t steps) {
    spent_ += steps;
    if (spent_ > max_steps_)
      throw Fault{"rendering is over the limit of " + std::to_string(max_steps_) + " steps"};
  }
  void spend_bytes(std::size_t bytes) { spend(1 + bytes / bytes_per_step); }

 private:
  std::uint64_t max_steps_;
  std::uint64_t spent_ = 0;
};

// One level of recursion, for as long as it lives.
class Level {
 public:
  Level(int& depth, int limit, int line = 0) : depth_{depth} {
    if (depth_ >= limit)
      throw Fault{"nesting is over the limit of " + std::to_string(limit) + " levels", line};
    ++depth_;
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  int& depth_;
};

}  // namespace inferometer::expr::jinja
