#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace inferometer::cli {

// What follows the command's name.
using Arguments = std::vector<std::string>;

// A flag's value. Throws Error.
std::int64_t parse_whole_number(const std::string& value, std::int64_t min, std::int64_t max);

// The flags of a command that takes no run config. A name without dashes is a positional argument.
// Each target holds its default, and must outlive `parse`.
class Options {
 public:
  Options(const std::string& command, const std::string& description);
  ~Options();

  // `set` refuses a value by throwing an Error.
  void add(const std::string& name, const std::string& placeholder, const std::string& help,
           const std::function<void(const std::string&)>& set);
  void add(const std::string& name, const std::string& placeholder, const std::string& help,
           std::string& target);
  void add(const std::string& name, const std::string& placeholder, const std::string& help,
           std::vector<std::string>& target);
  void add(const std::string& name, const std::string& help, std::int64_t& target, std::int64_t min,
           std::int64_t max);
  void add(const std::string& name, const std::string& help, Duration& target);
  void add_switch(const std::string& name, const std::string& help, bool& target);
  void add_switch(const std::string& name, const std::string& help, std::optional<bool>& target);
  void add_list(const std::string& name, const std::string& placeholder, const std::string& help,
                const std::function<void(const Arguments&)>& set);
  // Left out of the help. It takes any number of values, and gets "true" for none.
  void add_hidden(const std::string& name, const std::function<void(const Arguments&)>& set);
  void require(const std::string& name);
  void default_to_variable(const std::string& name, const std::string& variable);

  enum class Takes : std::uint8_t { nothing, one, several };
  std::optional<Takes> takes(const std::string& name) const;  // Absent if there is no such flag.
  std::vector<std::string> names() const;
  // Gives a flag values, unless it has some. Call it from the `set` of a flag that was added earlier. An
  // error in them is told at the file and line of `origin`, after its `problem`.
  void preset(const std::string& name, const Arguments& values, Diagnostic origin);

  // Reads --no-NAME as --NAME=false. False if it only printed the help. Throws UsageError.
  [[nodiscard]] bool parse(const Arguments& arguments);

 private:
  void check(const std::string& name, const std::function<void()>& set) const;

  std::unique_ptr<CLI::App> app_;
  std::map<const CLI::Option*, Diagnostic> origins_;
};

}  // namespace inferometer::cli
