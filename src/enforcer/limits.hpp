#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"

// docs/reference/libraries.md states the main ones.
namespace inferometer::enforcer {

constexpr std::size_t max_source_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_values = 200'000;
constexpr std::size_t max_nesting = 200;
constexpr std::size_t max_states = 100'000;
constexpr std::size_t max_alternatives = 2'000;
constexpr std::size_t max_detours = 64;
constexpr std::size_t max_keys = 2'000;
constexpr std::size_t max_remainders = 10'000;
constexpr std::size_t max_steps = 20'000'000;
constexpr std::size_t max_shortest_output = std::size_t{64} << 10U;
constexpr std::size_t max_search_bytes = std::size_t{256} << 20U;
constexpr std::size_t max_tokens = std::size_t{1} << 22U;
constexpr std::size_t max_token_bytes = 4096;

// No limit, no such index, or no way to finish.
constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

[[noreturn, gnu::cold]] inline void refuse_over_limit(const char* what, std::size_t limit, const char* unit) {
  throw Error{what + (" exceeds the limit of " + with_commas(limit)) + ' ' + unit};
}

// Counts the work of compiling one constraint, so that no mix of features can take long.
class Budget {
 public:
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > max_steps) refuse_over_limit("compiling the constraint", max_steps, "steps");
  }

 private:
  std::size_t spent_ = 0;
};

}  // namespace inferometer::enforcer
