#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "records/presence.hpp"

namespace inferometer::shards {

// The settings of a saved config, which holds no secret, without those that may differ between machines.
std::vector<records::Fact> facts_of_config(std::string_view saved_yaml);

// Names the first few facts in which two shards differ. Empty if there is none.
std::string describe_difference(const records::Presence& a, const records::Presence& b);

}  // namespace inferometer::shards
