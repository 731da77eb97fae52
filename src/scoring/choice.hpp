#pragma once

#include <optional>
#include <string_view>

namespace inferometer::scoring {

// Which of A to D a reply chooses, from 0. The clearest form wins, and then the first of that form.
std::optional<int> find_choice(std::string_view reply);

}  // namespace inferometer::scoring
