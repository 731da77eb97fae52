#include "study/grid/server_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace inferometer::study {
namespace {

// Braces around anything else, as in JSON, are the server's own.
bool looks_like_key(std::string_view text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
         std::ranges::all_of(text,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; });
}

std::string word_with_values(std::string_view word, std::span<const RunLabel> values) {
  std::string filled;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const std::size_t end = word[at] == '{' ? word.find('}', at) : npos;
    const std::string_view key = end == npos ? "" : word.substr(at + 1, end - at - 1);
    const bool is_shells = at > 0 && word[at - 1] == '$';
    const auto value = is_shells ? values.end() : std::ranges::find(values, key, &RunLabel::key);
    if (value != values.end()) {
      filled += value->value;
      at = end;
    } else if (looks_like_key(key) && !is_shells) {
      throw Error{fmt::format("the server's command has {{{}}}, which has no value", excerpt(key, 40)),
                  "vary it, or set it in each case"};
    } else {
      filled += word[at];
    }
  }
  return filled;
}

// No shell gives any of these characters a meaning.
bool is_plain_word(const RunLabel& label) {
  return std::ranges::all_of(label.value, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"_-./:"}.find(static_cast<char>(c)) != npos;
  });
}

}  // namespace

bool is_shell_code(std::span<const std::string> command, std::size_t at) {
  constexpr auto shells = name_list("sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "csh", "tcsh", "su");
  const auto program = [](std::string_view word) { return word.substr(word.rfind('/') + 1); };
  const auto earlier = command.first(at);
  if (std::ranges::count(earlier, "ssh", program) > 0) return true;
  const auto shell = std::ranges::find_first_of(earlier, shells, {}, program);
  const auto option = std::find_if(shell, earlier.end(), [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.find('c') != npos;
  });
  return option != earlier.end() &&
         std::all_of(option, earlier.end(), [](const std::string& word) { return word.starts_with('-'); });
}

bool mentions(std::span<const std::string> command, std::string_view key) {
  return std::ranges::any_of(
      command, [&](const std::string& word) { return word.find(fmt::format("{{{}}}", key)) != npos; });
}

std::vector<std::string> with_values(std::span<const std::string> command, std::span<const RunLabel> values) {
  std::vector<std::string> filled;
  for (std::size_t at = 0; at < command.size(); ++at) {
    filled.push_back(word_with_values(command[at], values));
    if (filled.back() == command[at] || !is_shell_code(command, at)) continue;
    for (const RunLabel& value : values) {
      if (is_plain_word(value) || !mentions(command.subspan(at, 1), value.key)) continue;
      throw Error{fmt::format("a shell would read the value of {{{}}} as code", value.key),
                  fmt::format(R"(pass it as an argument: sh -c 'exec server "$1"' sh {{{}}})", value.key)};
    }
  }
  return filled;
}

}  // namespace inferometer::study
