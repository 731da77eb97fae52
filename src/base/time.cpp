#include "base/time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace inferometer {

std::optional<Duration> parse_duration(std::string_view text) {
  // "ms" comes before "m", which it starts with.
  static constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"ns", 1e-9}, {"us", 1e-6}, {"\u00b5s", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}}};
  if (text == "0") return Duration::zero();
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  while (!text.empty()) {
    double number = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
    text.remove_prefix(static_cast<std::size_t>(rest - text.data()));
    const auto* unit = std::ranges::find_if(units, [&](const auto& u) { return text.starts_with(u.first); });
    if (unit == units.end()) return std::nullopt;
    text.remove_prefix(unit->first.size());
    seconds += number * unit->second;
  }
  if (seconds > max_seconds) return std::nullopt;
  return from_seconds(seconds);
}

std::string describe_duration(Duration duration) {
  const double seconds = to_seconds(duration);
  const double size = std::abs(seconds);
  if (size == 0) return "0 s";
  // The bounds are where three digits would round up to the next unit.
  if (size < 999.5e-6) return fmt::format("{:.3g} us", seconds * 1e6);
  if (size < 999.5e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (size < 119.5) return fmt::format("{:.3g} s", seconds);
  const auto whole = std::llround(seconds);
  if (size < 7200) return fmt::format("{} min {} s", whole / 60, std::abs(whole % 60));
  return fmt::format("{} h {} min", whole / 3600, std::abs(whole % 3600 / 60));
}

}  // namespace inferometer
