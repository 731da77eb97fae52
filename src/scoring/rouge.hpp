#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/names.hpp"

namespace inferometer::scoring {

constexpr auto rouge_names = name_list("rouge1", "rouge2", "rougeL", "rougeLsum");

// Aligning takes quadratic time, so for the last two measures any later word of a text matches nothing.
constexpr std::size_t most_aligned_words = 5000;

// F-measures from 0 to 1, as Python's rouge-score gives them with its stemmer. A line is a sentence.
std::array<double, rouge_names.size()> rouge(std::string_view reply, std::string_view truth);

// Porter's stem of a word of lower-case ASCII letters and digits, with the changes that NLTK makes to it.
std::string stem(std::string word);

}  // namespace inferometer::scoring
