#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/time.hpp"

namespace CLI {
class App;
}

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
  void require(const std::string& name);

  // False if it only printed the help. Throws UsageError.
  [[nodiscard]] bool parse(const Arguments& arguments);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace inferometer::cli
