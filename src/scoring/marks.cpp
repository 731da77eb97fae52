#include "scoring/marks.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "scoring/characters.hpp"
#include "scoring/json_replies.hpp"

namespace inferometer::scoring {
namespace {

std::vector<std::string_view> levels_of(std::string_view category) {
  constexpr std::string_view separator = " > ";
  std::vector<std::string_view> levels;
  category = strip(category);
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = category.find(separator);
    levels.push_back(strip(category.substr(0, end)));
    if (end != std::string_view::npos) category.remove_prefix(end + separator.size());
  }
  return levels;
}

// Over all samples, F1 is twice the shared levels over those named and those wanted. A missing category
// counts as a wrong one of the right depth, or it would cost less than a mistake does.
Marks mark_category(const std::optional<std::string>& answer, const std::string& truth) {
  const std::vector<std::string_view> wanted = levels_of(truth);
  const std::optional<std::string> category = answer ? find_category(*answer) : std::nullopt;
  if (!category) return {.samples = 1, .without_answer = 1, .possible = 2 * wanted.size()};
  const std::vector<std::string_view> named = levels_of(*category);
  const auto shared = static_cast<std::uint64_t>(std::ranges::mismatch(named, wanted).in1 - named.begin());
  return {.samples = 1, .earned = 2 * shared, .possible = named.size() + wanted.size()};
}

}  // namespace

Marks& Marks::operator+=(const Marks& other) {
  samples += other.samples;
  without_answer += other.without_answer;
  earned += other.earned;
  possible += other.possible;
  for (std::size_t i = 0; i < rouge.size(); ++i) rouge[i] += other.rouge[i];
  return *this;
}

double Marks::share(std::uint64_t part, std::uint64_t expected) const {
  if (part == 0) return 0;
  const double mean_possible = static_cast<double>(possible) / static_cast<double>(samples);
  return static_cast<double>(part) / (mean_possible * static_cast<double>(std::max(expected, samples)));
}

Marks mark(Scorer scorer, const std::optional<std::string>& answer, const std::string& truth) {
  constexpr std::uint64_t whole = 1'000'000'000;
  if (scorer == Scorer::category_f1) return mark_category(answer, truth);
  Marks marks{.samples = 1, .without_answer = answer ? 0U : 1U, .possible = whole};
  if (!answer) return marks;
  if (scorer == Scorer::rouge) {
    std::ranges::transform(rouge(*answer, truth), marks.rouge.begin(), [](double value) {
      return static_cast<std::uint64_t>(std::llround(value * static_cast<double>(whole)));
    });
    marks.earned = marks.rouge.front();
  } else if ((scorer == Scorer::pass_at_1 && *answer == truth) ||
             (scorer == Scorer::string_match && strip(*answer) == strip(truth))) {
    marks.earned = whole;
  }
  return marks;
}

}  // namespace inferometer::scoring
