#include "flags/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/environment.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "config/findings.hpp"
#include "config/reference.hpp"
#include "config/scalar.hpp"
#include "config/setting.hpp"

namespace inferometer::flags {
namespace {

// A lone dash and a negative number are values.
bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

Flag flag_of(Options::Text names, Options::Text placeholder, Options::Text help) {
  const std::vector<std::string_view> each = items_of(names, ',');
  return {{{each.begin(), each.end()}, placeholder, help}};
}

}  // namespace

std::int64_t parse_whole_number(const std::string& value, std::int64_t min, std::int64_t max) {
  if (const auto number = parse_number<std::int64_t>(value); number >= min && number <= max) return *number;
  throw Error{fmt::format("\"{}\" is not a whole number from {} to {}", value, min, max)};
}

double parse_real_number(std::string_view value, double min, double max) {
  if (const auto number = parse_number<double>(value); number >= min && number <= max) return *number;
  throw Error{fmt::format("\"{}\" is not a number from {} to {}", excerpt(value, 40), min, max)};
}

Duration parse_time(std::string_view value) {
  if (const auto time = parse_duration(value)) return *time;
  throw Error{fmt::format("\"{}\" is not a time", excerpt(value, 40)), "give a unit: 200ms, 30s, 1m30s"};
}

Flag& Options::add(Text names, Text placeholder, Text help, const std::function<void(Text)>& set) {
  Flag& flag = add(flag_of(names, placeholder, help));
  flag.set = [set](const Given& given) { std::ranges::for_each(given.values, set); };
  return flag;
}

Flag& Options::add(Text names, Text placeholder, Text help, std::string& target) {
  return add(
      names, placeholder,
      target.empty() ? help : fmt::format("{} Default: {}{}", help, target, target.ends_with('.') ? "" : "."),
      [&target](Text value) { target = value; });
}

Flag& Options::add(Text names, Text placeholder, Text help, Arguments& target) {
  return add_list(names, placeholder, help, [&target](const Arguments& values) { target = values; });
}

Flag& Options::add(Text names, Text help, std::int64_t& target, std::int64_t min, std::int64_t max) {
  const bool has_default = target >= min && target <= max;
  return add(names, "N", has_default ? fmt::format("{} Default: {}.", help, target) : help,
             [&target, min, max](Text value) { target = parse_whole_number(value, min, max); });
}

Flag& Options::add(Text names, Text help, Duration& target) {
  return add(names, "TIME", fmt::format("{} Default: {}.", help, describe_duration(target)),
             [&target](Text value) { target = parse_time(value); });
}

Flag& Options::add_list(Text names, Text placeholder, Text help,
                        const std::function<void(const Arguments&)>& set) {
  Flag& flag = add(flag_of(names, placeholder + "...", help));
  flag.set = [set](const Given& given) { set(given.values); };
  return flag;
}

Flag& Options::add_switch(Text names, Text help, const std::function<void(bool)>& set) {
  return add(names, "", help, [set](Text value) {
    const std::optional<bool> is_on = config::to_boolean(config::text_node(value));
    if (!is_on) throw Error{"takes no value but true or false"};
    set(*is_on);
  });
}

Flag& Options::add_switch(Text names, Text help, bool& target) {
  return add_switch(names, help, [&target](bool is_on) { target = is_on; });
}

std::string Options::spelled(std::string_view name) const {
  std::string text{name};
  if (habits_.underscores) std::ranges::replace(text, '_', '-');
  return text;
}

const Flag* Options::find(std::string_view name) const {
  const auto matches = [wanted = spelled(name)](Text own) {
    return own.ends_with('.') ? wanted.starts_with(own) : wanted == own;
  };
  const auto flag =
      std::ranges::find_if(flags_, [&](const Flag& f) { return std::ranges::any_of(f.names, matches); });
  return flag == flags_.end() ? nullptr : &*flag;
}

std::vector<std::string_view> Options::names() const {
  std::vector<std::string_view> names;
  for (const Flag& flag : flags_) {
    for (const std::string& name : flag.names) {
      if (name.starts_with("--") && !flag.is_foreign() && !name.ends_with('.')) names.emplace_back(name);
    }
  }
  return names;
}

Usage Options::usage() const {
  Usage usage{.description = description_};
  for (const FlagUsage& flag : flags_) {
    if (!flag.help.empty()) (is_flag(flag.names.front()) ? usage.flags : usage.arguments).push_back(flag);
  }
  return usage;
}

void Options::preset(Text name, const Arguments& values, const Diagnostic& origin) try {
  const Flag& flag = *find(name);
  if (is_used(flag) || values.empty()) return;
  flag.set(uses_.emplace_back(Use{&flag, {name, values}}).given);
} catch (const Error& error) {
  const Diagnostic& cause = error.diagnostics().front();
  if (!cause.file.empty()) throw;
  throw Error{Diagnostic{origin.file, origin.line, origin.problem + ": " + cause.problem, cause.hint}};
}

bool Options::is_used(const Flag& flag) const { return std::ranges::count(uses_, &flag, &Use::flag) > 0; }

void Options::refuse_unknown(std::string_view name) const {
  std::vector<std::string_view> known = names();
  const auto near = near_miss(name, known);
  std::erase_if(known, [&](std::string_view own) { return name.size() <= 2 || !own.starts_with(name); });
  known.resize(std::min<std::size_t>(known.size(), 4));
  if (near && (known.empty() || !habits_.prefixes)) known = {*near};
  throw UsageError{"unknown flag " + config::shown_key(name),
                   known.empty() ? "--help-all lists the flags"
                                 : fmt::format("did you mean {}?", config::list_words(known))};
}

// With any value that is part of the word.
Options::Use Options::resolve(std::string_view word) const {
  const std::size_t equals = word.find('=');
  Given given{std::string{word.substr(0, equals)}};
  if (equals != npos) given.values = {std::string{word.substr(equals + 1)}};
  if (const Flag* flag = find(given.name)) return {flag, given};
  if (const Flag* flag = find(word.substr(0, 2)); flag && !flag->placeholder.empty() && !habits_.prefixes)
    return {flag, {flag->names.back(), {std::string{word.substr(2)}}}};
  if (word.starts_with("--no-") && equals == npos) {
    const Flag* flag = find("--" + given.name.substr(5));
    if (flag && (flag->placeholder.empty() || flag->is_foreign())) return {flag, {given.name, {"false"}}};
  }
  std::vector<std::string_view> longer = names();
  std::erase_if(longer, [&](std::string_view own) {
    return !own.starts_with(spelled(given.name)) || find(own)->is_exact;
  });
  if (!habits_.prefixes || longer.size() != 1) refuse_unknown(given.name);
  return {find(longer.front()), {std::string{longer.front()}, given.values}};
}

void Options::read_flag(const Arguments& arguments, std::size_t& at) {
  Use use = resolve(arguments[at]);
  const Flag& flag = *use.flag;
  Arguments& values = use.given.values;
  const auto has_next = [&] { return at + 1 < arguments.size(); };
  if (flag.takes_several()) {
    // The last words are left for the arguments that are still missing.
    const auto missing = static_cast<std::size_t>(std::ranges::count_if(flags_, [&](const Flag& other) {
      return other.is_required && !is_flag(other.names.front()) && !is_used(other);
    }));
    while (at + (values.empty() ? 1 : 1 + missing) < arguments.size() && !is_flag(arguments[at + 1]))
      values.push_back(arguments[++at]);
  } else if (values.empty() && !flag.placeholder.empty() && has_next() &&
             !arguments[at + 1].starts_with("--") && !(flag.may_be_bare && is_flag(arguments[at + 1]))) {
    values.push_back(arguments[++at]);
  }
  if (values.empty() && flag.placeholder.empty()) values = {"true"};
  // As from a variable that is not set. A key of a config may well be empty.
  if (values == Arguments{""} && arguments[at].ends_with('=') && !habits_.prefixes && !habits_.underscores)
    values.clear();
  if (values.empty() && !flag.may_be_bare) throw UsageError{use.given.name + " needs a value"};
  note(std::move(use));
}

void Options::read_argument(const std::string& word, std::size_t at) {
  const auto open = std::ranges::find_if(flags_, [&](const Flag& flag) {
    return !is_flag(flag.names.front()) && (flag.takes_several() || !is_used(flag));
  });
  // The word is not shown, as it may be the second half of a secret.
  if (open == flags_.end()) {
    throw UsageError{fmt::format("argument {} belongs to no flag", at + 1),
                     std::string{find("-c") ? "a config file goes after -c, and " : ""} +
                         "a value with spaces goes in quotes"};
  }
  note({&*open, {open->names.front(), {word}}});
}

// A list that is given several times is one list.
void Options::note(Use use) {
  const auto earlier = std::ranges::find(uses_, use.flag, &Use::flag);
  if (earlier == uses_.end() || !use.flag->takes_several() || habits_.last_list_wins) {
    uses_.push_back(std::move(use));
  } else {
    std::ranges::move(use.given.values, std::back_inserter(earlier->given.values));
  }
}

void Options::apply(const Use& use) try { use.flag->set(use.given); } catch (const Error& error) {
  const Diagnostic& cause = error.diagnostics().front();
  if (!cause.file.empty()) throw;  // The fault is in a file that the flag names.
  throw UsageError{use.given.name + ": " + cause.problem, cause.hint};
}

bool Options::parse(const Arguments& arguments) {
  if (asks_for_help(arguments)) {
    const Usage own = usage();
    std::string synopsis = command_;
    for (const FlagUsage& argument : own.arguments)
      synopsis += ' ' + (argument.placeholder.size() > 40 ? argument.names.front() : argument.placeholder);
    show_help(own, fmt::format("{}\n{}\n{}{}",
                               config::wrapped_help(fmt::format("usage: inferometer {} [FLAG...]", synopsis)),
                               config::wrapped_help(description_), help_entries(own.arguments),
                               help_entries(own.flags)));
    return false;
  }
  std::size_t at = 0;
  for (; at < arguments.size() && arguments[at] != "--"; ++at)
    is_flag(arguments[at]) ? read_flag(arguments, at) : read_argument(arguments[at], at);
  while (++at < arguments.size()) read_argument(arguments[at], at);
  for (const Flag& flag : flags_) {
    const std::string value = flag.variable.empty() ? "" : first_variable({flag.variable.c_str()});
    if (!value.empty() && !is_used(flag)) note({&flag, {flag.variable, {value}}});
  }
  for (const Use& use : std::deque{uses_}) apply(use);  // A copy, since a preset adds to them.
  for (const Flag& flag : flags_) {
    if (!flag.is_required || is_used(flag)) continue;
    const std::string name =
        is_flag(flag.names.back()) ? flag.names.back() : "the argument " + flag.placeholder;
    throw UsageError{name + " is required", fmt::format("see inferometer {} --help", command_)};
  }
  return true;
}

}  // namespace inferometer::flags
