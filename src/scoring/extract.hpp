#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/sample.hpp"

namespace inferometer::scoring {

// Absent if the reply holds no answer of that form. The time that it takes is linear in the reply's length.
std::optional<std::string> extract(Extractor extractor, const Sample& sample);

// In the extractor's own spelling, where a truth can have several.
std::string spelled_for(Extractor extractor, const std::string& truth);

// Which of A to D a reply chooses, from 0. The clearest form wins, and then the first of that form.
std::optional<int> find_choice(std::string_view reply);

}  // namespace inferometer::scoring
