#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace inferometer {

template <class Words = std::initializer_list<std::string_view>>
bool is_among(std::string_view word, const Words& words) {
  return std::ranges::count(words, word) > 0;
}

}  // namespace inferometer
