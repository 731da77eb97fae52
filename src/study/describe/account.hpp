#pragma once

#include <string>
#include <string_view>

#include "study/describe/traffic.hpp"

namespace inferometer::study {

std::string traffic_text(const Traffic& traffic, bool colour);
std::string traffic_json(const Traffic& traffic);

// A config with the same rate, burstiness, lengths and share of prefixes, and no text or name of the file's.
std::string imitating_config(Traffic traffic);

}  // namespace inferometer::study
