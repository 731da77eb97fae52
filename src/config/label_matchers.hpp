#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::config {

// Splits PromQL such as `pod = "a", zone=~'eu.*'` into its matchers, without the spaces between their parts.
// Absent if the text is anything else, so that a filter can never change the rest of a query.
std::optional<std::vector<std::string>> split_label_matchers(std::string_view text);

}  // namespace inferometer::config
