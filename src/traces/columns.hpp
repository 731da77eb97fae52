#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "model/plan/trace.hpp"

// What a trace's column names say: which column is which, the format, and the unit of time.
namespace inferometer::workload {

enum class TraceFormat : std::uint8_t { azure, mooncake, burst_gpt, generic };
constexpr auto names_of(TraceFormat /*tag*/) {
  return name_list("AzurePublicDataset", "Mooncake", "BurstGPT", "generic");
}

// Spelled as under `trace.columns`, for those that are there.
enum class Role : std::uint8_t {
  time,
  input,
  output,
  hash_ids,
  images,
  text,
  session,
  delay,
  date,
  cache_read,
  cache_write
};
constexpr auto names_of(Role /*tag*/) {
  return name_list("timestamp", "input_length", "output_length", "hash_ids", "images", "text_input",
                   "session_id", "delay", "date", "cache_read", "cache_write");
}
constexpr std::array all_roles{Role::time,   Role::input,      Role::output,     Role::hash_ids,
                               Role::images, Role::text,       Role::session,    Role::delay,
                               Role::date,   Role::cache_read, Role::cache_write};

template <class T>
struct ByRole {
  std::array<T, all_roles.size()> values{};

  T& operator[](Role role) { return values.at(static_cast<std::size_t>(role)); }
  const T& operator[](Role role) const { return values.at(static_cast<std::size_t>(role)); }
  bool operator==(const ByRole&) const = default;
};

using Names = std::span<const std::string_view>;

// Every column that has the role's name in `map`, or else the best of its usual names.
std::vector<std::size_t> columns_named(Role role, Names names, const TraceColumns& map);

struct Header {
  ByRole<std::optional<std::size_t>> columns;
  ByRole<std::string> names;  // As the file spells them.
  TraceFormat format = TraceFormat::generic;
};

// Whether a cell of `row` that has no role could be an output length, under a name that we do not know.
bool has_stray_number(Names row, const ByRole<std::optional<std::size_t>>& columns);

// Throws an Error that names `line` if a column is missing or there twice, or the format is not the plan's.
Header read_header(Names names, Names first_row, const TracePlan& plan, std::uint64_t line);

constexpr std::array main_roles{Role::time, Role::input, Role::output};

// How to give the names of these columns.
std::string columns_hint(const TracePlan& plan, std::span<const Role> roles = main_roles);

// Of "ms", "(seconds)" and the like.
std::optional<Duration> unit_named(std::string_view word);
// Of a time column such as "arrival_ms" or "Time (s)".
std::optional<Duration> unit_in_name(std::string_view name);

}  // namespace inferometer::workload
