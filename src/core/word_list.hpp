#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace inferometer {

// Of a constant that has one space after each item, or between them.
inline std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (; !list.empty(); list.remove_prefix(std::min(items.back().size() + 1, list.size())))
    items.push_back(list.substr(0, list.find(' ')));
  return items;
}

}  // namespace inferometer
