#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "flags/options.hpp"
#include "json/value.hpp"

// What the serving benchmarks of vLLM, SGLang and InferenceX have in common.
namespace inferometer::compat::serving {

// A flag of a replaced tool.
struct FlagRow {
  std::string_view name;
  // Empty for a switch, "N" for a whole number, "X" for any number, "JSON" for an object, "a|b" for choices.
  // "..." ends a list. Any other word stands for text.
  std::string_view takes;
  std::string_view fallback;
  std::string_view help;
  bool is_refused = false;   // Its help then says what to use.
  bool is_left_out = false;  // The same, but it changes no request and no figure, so the run goes on.
};

constexpr FlagRow refused(std::string_view name, std::string_view takes, std::string_view instead) {
  return {name, takes, "", instead, true};
}

constexpr FlagRow left_out(std::string_view name, std::string_view takes, std::string_view instead) {
  return {name, takes, "", instead, false, true};
}

// The values of a tool's flags. Each name must be a row's. A value out of range is an Error that names its
// flag.
class CommandLine {
 public:
  // `rows` and this must outlive the parse.
  void declare(flags::Options& options, std::span<const FlagRow> rows, bool has_dotted_json);

  bool has(std::string_view name) const { return !list(name).empty(); }  // Given, or by default.
  bool is_on(std::string_view name) const { return text(name) == "true"; }
  std::string text(std::string_view name) const;
  std::int64_t whole(std::string_view name, std::int64_t min = 1, std::int64_t max = 1'000'000'000) const;
  std::optional<std::int64_t> optional_whole(std::string_view name, std::int64_t min = 1) const;
  double real(std::string_view name) const;
  double positive(std::string_view name) const;  // It may be infinite.
  json::Value object(std::string_view name) const;
  const flags::Arguments& list(std::string_view name) const;
  json::Value pairs(std::string_view name) const;  // An object of texts, from KEY=VALUE.

  void assign(std::string_view name, std::string value) { entries_.at(name).values = {std::move(value)}; }
  void drop(std::string_view name) { entries_.at(name).values.clear(); }
  void take_as_read(std::string_view names) const;  // With spaces between them.
  // Those that were given another value than their default, and that nothing asked for.
  std::vector<std::string_view> unread() const;

 private:
  struct Entry {
    const FlagRow* row = nullptr;
    flags::Arguments values;
    mutable bool is_read = false;
  };

  std::map<std::string_view, Entry> entries_;
};

// For what the tool can do and we cannot. `what` starts with the flag.
[[noreturn]] void refuse(std::string_view what, std::string instead);

}  // namespace inferometer::compat::serving
