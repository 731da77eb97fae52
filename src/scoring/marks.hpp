#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "model/sample.hpp"
#include "scoring/rouge.hpp"

namespace inferometer::scoring {

// What some samples have earned. They are whole numbers, so that the order of adding changes no score.
struct Marks {
  std::uint64_t samples = 0;
  std::uint64_t without_answer = 0;  // Replies in which no answer was found.
  std::uint64_t earned = 0, possible = 0;
  std::array<std::uint64_t, rouge_names.size()> rouge{};  // Each out of `possible`.

  Marks& operator+=(const Marks& other);

  // `part` of `possible`, from 0 to 1. Those of `expected` samples that are not among these earn nothing.
  double share(std::uint64_t part, std::uint64_t expected) const;
};

// `answer` is what the extractor found: absent for none, and for a request that failed.
Marks mark(Scorer scorer, const std::optional<std::string>& answer, const std::string& truth);

}  // namespace inferometer::scoring
