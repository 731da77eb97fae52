#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "remote/hub.hpp"

// `hf://` names. A revision stays at the commit that it first gave, for as long as the process runs.
namespace inferometer::input {

inline bool is_hub_name(std::string_view name) { return name.starts_with("hf://"); }

std::vector<std::string> list_hub_path(const std::string& name);
remote::HubFile open_hub_file(const std::string& name);
std::optional<std::uint64_t> hub_file_size(const std::string& name);

}  // namespace inferometer::input
