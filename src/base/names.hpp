#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

// An enum gets its spelling in configs and files by declaring `names_of(Enum)`, which lists the names in
// the order of its values.
namespace inferometer {

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <class Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  const auto names = names_of(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> name_list(const Names&... names) {
  return {names...};
}

}  // namespace inferometer
