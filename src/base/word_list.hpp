#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace inferometer {

// None for an empty text, and none after a separator at the end.
inline std::vector<std::string_view> items_of(std::string_view list, char separator = ' ') {
  std::vector<std::string_view> items;
  for (; !list.empty(); list.remove_prefix(std::min(items.back().size() + 1, list.size())))
    items.push_back(list.substr(0, list.find(separator)));
  return items;
}

}  // namespace inferometer
