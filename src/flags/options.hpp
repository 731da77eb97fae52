#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "flags/usage.hpp"

namespace inferometer::flags {

// A flag's value. Each throws Error.
std::int64_t parse_whole_number(const std::string& value, std::int64_t min, std::int64_t max);
double parse_real_number(std::string_view value, double min, double max);
Duration parse_time(std::string_view value);

// A flag as the command line has it. A switch has the value "true", unless it was given another.
struct Given {
  std::string name;
  Arguments values;
};

struct Flag : FlagUsage {
  std::function<void(const Given&)> set;  // Refuses a value by throwing an Error.
  bool may_be_bare = false;               // It may have no value.
  std::string variable;                   // Of the environment, which stands in for it.
  bool is_exact = false;                  // No prefix stands for it, so it takes none from another flag.

  // Another tool's flag that we know only to refuse it. Nothing suggests it.
  bool is_foreign() const { return may_be_bare && help.empty(); }
};

// The spellings that another tool's parser allows.
struct Habits {
  bool prefixes = false;        // The start of a flag will do, if only one flag starts that way.
  bool underscores = false;     // In place of dashes.
  bool last_list_wins = false;  // A list that is given again replaces the first, and is not added to it.
};

// Reads the command line of any command. A flag's names are joined by commas, and one that ends in a dot
// takes any ending. Each target holds its default, and must outlive `parse`.
class Options {
 public:
  using Text = const std::string&;

  Options(std::string command, std::string description, Habits habits = {})
      : command_{std::move(command)}, description_{std::move(description)}, habits_{habits} {}

  Flag& add(Flag flag) { return flags_.emplace_back(std::move(flag)); }
  Flag& add(Text names, Text placeholder, Text help, const std::function<void(Text)>& set);
  Flag& add(Text names, Text placeholder, Text help, std::string& target);
  Flag& add(Text names, Text placeholder, Text help, Arguments& target);
  Flag& add(Text names, Text help, std::int64_t& target, std::int64_t min, std::int64_t max);
  Flag& add(Text names, Text help, Duration& target);
  Flag& add_list(Text names, Text placeholder, Text help, const std::function<void(const Arguments&)>& set);
  // Also reads --NAME=false and --no-NAME.
  Flag& add_switch(Text names, Text help, const std::function<void(bool)>& set);
  Flag& add_switch(Text names, Text help, bool& target);

  const Flag* find(std::string_view name) const;
  std::vector<std::string_view> names() const;
  Usage usage() const;
  // For the `set` of a flag that names a file: gives another flag values, unless the command line does. An
  // error in them is told at the file and line of `origin`, after its `problem`.
  void preset(Text name, const Arguments& values, const Diagnostic& origin);

  // Sets the flags in the order given. False if it only printed the help. Throws UsageError.
  [[nodiscard]] bool parse(const Arguments& arguments);

 private:
  struct Use {
    const Flag* flag;
    Given given;
  };

  std::string spelled(std::string_view name) const;
  Use resolve(std::string_view word) const;
  [[noreturn]] void refuse_unknown(std::string_view name) const;
  void read_flag(const Arguments& arguments, std::size_t& at);
  void read_argument(const std::string& word, std::size_t at);
  void note(Use use);
  static void apply(const Use& use);
  bool is_used(const Flag& flag) const;

  std::string command_, description_;
  Habits habits_;
  std::deque<Flag> flags_;
  std::deque<Use> uses_;
};

}  // namespace inferometer::flags
