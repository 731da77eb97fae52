#include "cli/options.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/help/usage.hpp"

namespace inferometer::cli {
namespace {

std::vector<std::string> flags_in(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (!option->get_group().empty()) flags.push_back(option->get_name());
  }
  return flags;
}

// Spellings of Go's and Python's parsers, which CLI11 lacks.
void respell(const CLI::App& app, std::string& argument) {
  if (argument.starts_with('-') && argument.find('=') == 2 &&
      app.get_option_no_throw(argument.substr(0, 2)) != nullptr) {
    argument.erase(2, 1);
  } else if (argument.starts_with("--no-") && app.get_option_no_throw(argument) == nullptr) {
    const std::string name = "--" + argument.substr(5);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option != nullptr && option->get_items_expected_min() == 0) argument = name + "=false";
  }
}

std::string hint_for_extras(const CLI::App& app) {
  const std::vector<std::string> flags = flags_in(app);
  const std::vector<std::string_view> known{flags.begin(), flags.end()};
  for (const std::string& extra : app.remaining()) {
    if (const auto near = near_miss(extra.substr(0, extra.find('=')), known)) {
      return fmt::format("did you mean {}?", *near);
    }
  }
  return fmt::format("see {} --help", app.get_name());
}

Usage usage_in(const CLI::App& app) {
  Usage usage{.description = app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty() || option == app.get_help_ptr()) continue;
    FlagUsage flag{.help = option->get_description(), .is_required = option->get_required()};
    for (const std::string& letter : option->get_snames()) flag.names.push_back("-" + letter);
    for (const std::string& word : option->get_lnames()) flag.names.push_back("--" + word);
    if (option->get_positional()) flag.names.push_back(option->get_name());
    if (const int values = option->get_items_expected_max(); values > 0)
      flag.placeholder = option->get_type_name() + (values > 1 ? "..." : "");
    (option->get_positional() ? usage.arguments : usage.flags).push_back(std::move(flag));
  }
  return usage;
}

}  // namespace

std::int64_t parse_whole_number(const std::string& value, std::int64_t min, std::int64_t max) {
  std::int64_t number = 0;
  const char* end = value.data() + value.size();
  const auto [rest, error] = std::from_chars(value.data(), end, number);
  if (error != std::errc{} || rest != end || number < min || number > max) {
    throw Error{fmt::format("\"{}\" is not a whole number from {} to {}", value, min, max)};
  }
  return number;
}

Options::Options(const std::string& command, const std::string& description)
    : app_{std::make_unique<CLI::App>(description, "inferometer " + command)} {
  app_->get_formatter()->column_width(38);
}

Options::~Options() = default;

void Options::check(const std::string& name, const std::function<void()>& set) const {
  try {
    set();
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    if (!cause.file.empty()) throw;  // The fault is in a file that the flag names.
    const std::string long_name = name.substr(name.find(',') + 1);
    const auto origin = origins_.find(app_->get_option_no_throw(long_name));
    if (origin == origins_.end()) throw UsageError{long_name + ": " + cause.problem, cause.hint};
    const Diagnostic& place = origin->second;
    throw Error{Diagnostic{place.file, place.line, place.problem + ": " + cause.problem, cause.hint}};
  }
}

void Options::add(const std::string& name, const std::string& placeholder, const std::string& help,
                  const std::function<void(const std::string&)>& set) {
  const auto checked = [this, name, set](const std::string& value) { check(name, [&] { set(value); }); };
  CLI::Option* option = app_->add_option_function<std::string>(name, checked, help)->type_name(placeholder);
  if (name.starts_with('-')) option->take_last();
}

void Options::add(const std::string& name, const std::string& placeholder, const std::string& help,
                  std::string& target) {
  add(name, placeholder,
      target.empty() ? help : fmt::format("{} Default: {}{}", help, target, target.ends_with('.') ? "" : "."),
      [&target](const std::string& value) { target = value; });
}

void Options::add(const std::string& name, const std::string& placeholder, const std::string& help,
                  std::vector<std::string>& target) {
  app_->add_option(name, target, help)->type_name(placeholder);
}

void Options::add(const std::string& name, const std::string& help, std::int64_t& target, std::int64_t min,
                  std::int64_t max) {
  const bool has_default = target >= min && target <= max;
  add(name, "N", has_default ? fmt::format("{} Default: {}.", help, target) : help,
      [&target, min, max](const std::string& value) { target = parse_whole_number(value, min, max); });
}

void Options::add(const std::string& name, const std::string& help, Duration& target) {
  add(name, "TIME", fmt::format("{} Default: {}.", help, describe_duration(target)),
      [&target](const std::string& value) {
        const auto duration = parse_duration(value);
        if (!duration)
          throw Error{fmt::format("\"{}\" is not a time", value), "give a unit: 250us, 12ms, 2s"};
        target = *duration;
      });
}

void Options::add_switch(const std::string& name, const std::string& help, bool& target) {
  app_->add_flag(name, target, help);
}

void Options::add_switch(const std::string& name, const std::string& help, std::optional<bool>& target) {
  app_->add_flag_function(name, [&target](std::int64_t votes) { target = votes > 0; }, help);
}

void Options::add_list(const std::string& name, const std::string& placeholder, const std::string& help,
                       const std::function<void(const Arguments&)>& set) {
  const auto checked = [this, name, set](const Arguments& values) { check(name, [&] { set(values); }); };
  app_->add_option_function<Arguments>(name, checked, help)->type_name(placeholder);
}

void Options::add_hidden(const std::string& name, const std::function<void(const Arguments&)>& set) {
  add_list(name, "", "", set);
  app_->get_option(name)->expected(0, -1)->default_str("true")->group("");
}

void Options::require(const std::string& name) { app_->get_option(name)->required(); }

void Options::default_to_variable(const std::string& name, const std::string& variable) {
  app_->get_option(name)->envname(variable);
}

std::optional<Options::Takes> Options::takes(const std::string& name) const {
  const CLI::Option* option = app_->get_option_no_throw(name);
  if (option == nullptr) return std::nullopt;
  if (option->get_items_expected_max() == 0) return Takes::nothing;
  return option->get_items_expected_max() == 1 ? Takes::one : Takes::several;
}

std::vector<std::string> Options::names() const { return flags_in(*app_); }

void Options::preset(const std::string& name, const Arguments& values, Diagnostic origin) {
  CLI::Option* option = app_->get_option(name);
  if (option->count() > 0) return;
  option->add_result(values);
  origins_[option] = std::move(origin);
}

bool Options::parse(const Arguments& arguments) {
  Arguments reversed{arguments.rbegin(), arguments.rend()};
  for (std::string& argument : reversed) respell(*app_, argument);
  try {
    app_->parse(std::move(reversed));
  } catch (const CLI::CallForHelp&) {
    show_help(usage_in(*app_), app_->help());
    return false;
  } catch (const CLI::ParseError& error) {
    throw UsageError{error.what(), hint_for_extras(*app_)};
  }
  return true;
}

}  // namespace inferometer::cli
