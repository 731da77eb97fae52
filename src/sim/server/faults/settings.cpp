#include "sim/server/faults/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::sim {
namespace {

template <class Number>
std::optional<Number> parse_between(std::string_view text, Number min, Number max) {
  Number number{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc{} && rest == text.data() + text.size();
  return whole && number >= min && number <= max ? std::optional{number} : std::nullopt;
}

std::vector<std::string_view> split_at_commas(const std::vector<std::string>& items) {
  std::vector<std::string_view> parts;
  for (std::string_view rest : items) {
    while (!rest.empty()) {
      const std::string_view part = rest.substr(0, rest.find(','));
      if (!trim(part).empty()) parts.push_back(trim(part));
      rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    }
  }
  return parts;
}

Error unknown(std::string_view what, std::string_view name, std::span<const std::string_view> known,
              std::string_view others = {}) {
  const auto near = near_miss(name, known);
  return Error{fmt::format("there is no {} \"{}\"", what, excerpt(name, 60)),
               near ? fmt::format("did you mean {}?", *near)
                    : fmt::format("choose from {}{}", fmt::join(known, ", "), others)};
}

FaultShare parse_share(std::string_view item) {
  const std::size_t equals = item.find('=');
  const std::string_view name = trim(item.substr(0, equals));
  if (name != "all" && !from_name<WireFault>(name) && !parse_error_status(name)) {
    throw unknown("fault", name, names_of(WireFault{}), ", all, or a status from 400 to 599");
  }
  std::string_view value = equals == std::string_view::npos ? "" : trim(item.substr(equals + 1));
  const double whole = value.ends_with('%') ? 100 : 1;
  if (value.ends_with('%')) value.remove_suffix(1);
  const auto number = parse_between(trim(value), 0.0, whole);
  if (!number) {
    throw Error{fmt::format("\"{}\" has no share from 0 to 1", excerpt(item, 60)),
                fmt::format("write it like {0}=0.02 or {0}=2%", name)};
  }
  return {std::string{name}, *number / whole};
}

}  // namespace

double FaultSettings::total_share() const {
  double total = failure_share;
  for (const FaultShare& fault : shares) total += fault.share;
  return total;
}

std::optional<int> parse_error_status(std::string_view text) {
  return text.size() == 3 ? parse_between(text, 400, 599) : std::nullopt;
}

std::vector<FaultShare> parse_fault_shares(const std::vector<std::string>& items) {
  std::vector<FaultShare> shares;
  for (const std::string_view item : split_at_commas(items)) {
    FaultShare fault = parse_share(item);
    if (std::ranges::count(shares, fault.name, &FaultShare::name) > 0) {
      throw Error{fmt::format("{} has two shares", fault.name), "give it one"};
    }
    shares.push_back(std::move(fault));
  }
  if (const auto all = std::ranges::find(shares, "all", &FaultShare::name); all != shares.end()) {
    std::vector<std::string_view> names{"429", "500", "503"};
    for (const std::string_view name : names_of(WireFault{})) names.push_back(name);
    std::erase_if(names, [&](std::string_view name) {
      return std::ranges::count(shares, name, &FaultShare::name) > 0;
    });
    const double share = all->share;
    shares.erase(all);
    for (const std::string_view name : names) {
      shares.push_back({std::string{name}, share / static_cast<double>(names.size())});
    }
  }
  std::ranges::sort(shares, {}, &FaultShare::name);  // So that their order does not change who gets which.
  return shares;
}

std::vector<FailureType> parse_failure_types(const std::vector<std::string>& items) {
  std::vector<FailureType> types;
  for (const std::string_view name : split_at_commas(items)) {
    const auto type = from_name<FailureType>(name);
    if (!type) throw unknown("failure type", name, names_of(FailureType{}));
    types.push_back(*type);
  }
  return types;
}

double parse_failure_rate(std::string_view percent) {
  const auto number =
      parse_between(percent.substr(0, percent.size() - (percent.ends_with('%') ? 1 : 0)), 0.0, 100.0);
  if (!number) throw Error{fmt::format("\"{}\" is not a percentage from 0 to 100", excerpt(percent, 60))};
  return *number / 100;
}

}  // namespace inferometer::sim
