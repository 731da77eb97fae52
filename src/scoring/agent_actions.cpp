#include "scoring/agent_actions.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/text.hpp"
#include "scoring/characters.hpp"
#include "scoring/json_replies.hpp"

namespace inferometer::scoring {
namespace {

// Scores are comparable only if the same programs count.
constexpr auto programs =
    name_list("alias", "apt", "awk", "cat", "conda", "cp", "curl", "cut", "cython", "date", "diff", "export",
              "false", "find", "git", "grep", "head", "ls", "make", "mkdir", "mv", "pip", "pylint", "pytest",
              "python", "rm", "sed", "sort", "source", "tail", "tee", "timeout", "touch", "tr", "true",
              "uniq", "unset", "wc", "which", "xargs", "yum");
constexpr std::array<std::pair<std::string_view, std::string_view>, 17> other_names{
    {{".", "source"},
     {"ag", "grep"},
     {"apt-get", "apt"},
     {"egrep", "grep"},
     {"fgrep", "grep"},
     {"gawk", "awk"},
     {"less", "cat"},
     {"locate", "find"},
     {"more", "cat"},
     {"pip3", "pip"},
     {"py", "python"},
     {"python2", "python"},
     {"python3", "python"},
     {"rg", "grep"},
     {"sphinx-build", "sphinx"},
     {"sphinx-quickstart", "sphinx"},
     {"wget", "curl"}}};
constexpr auto launchers = name_list("command", "env", "exec", "nice", "sudo", "time");

bool is_name_character(char c) { return c == '_' || is_ascii_alphanumeric(c); }
bool is_number(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

// Removes from `text` all up to and including the first of `stops`, and returns what was before it.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view part = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  for (std::size_t at = opening + 1; at < text.size(); ++at) {
    if (text[at] == text[opening]) return at;
    if (text[at] == '\\' && text[opening] == '"') ++at;
  }
  return npos;
}

// With a space for each quoted text, and ";" for "&&".
std::string simplified(std::string_view command) {
  std::string plain;
  std::string quotes = "'\"`";  // One that has no partner is not looked for again.
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (quotes.find(command[at]) != npos) {
      if (const std::size_t end = closing_quote(command, at); end != npos) {
        plain += ' ';
        at = end;
        continue;
      }
      std::erase(quotes, command[at]);
    }
    const bool joins = command.substr(at).starts_with("&&");
    plain += joins ? ';' : command[at];
    if (joins) ++at;
  }
  return plain;
}

bool is_assignment(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() < word.size() && !name.empty() && !is_digit(name.front()) &&
         std::ranges::all_of(name, is_name_character);
}

// Empty for one that is not known.
std::string_view program_of(std::string_view stage) {
  std::string_view word;
  while (word.empty() || is_assignment(word) || std::ranges::count(launchers, word) > 0) {
    if (stage.empty()) return {};
    word = take_until(stage, " \t\r\f\v");
  }
  std::string name = lower_case(word.substr(word.rfind('/') + 1));
  for (int part = 0; part < 2; ++part) {  // Of a version, as in python3.11.2.
    if (const std::size_t dot = name.rfind('.'); dot != npos && is_number(name.substr(dot + 1)))
      name.resize(dot);
  }
  for (const auto& [other, usual] : other_names) {
    if (name == other) return usual;
  }
  const auto* known = std::ranges::find(programs, name);
  return known == programs.end() ? std::string_view{} : *known;
}

json::Value json_in(std::string_view text) { return read_json(text, 1024).value_or(json::Value{}); }

std::string command_in(const json::Value& arguments) {
  for (const char* key : {"command", "cmd"}) {
    if (arguments[key].is_text() && !arguments[key].text.empty()) return arguments[key].text;
  }
  return {};
}

// Whether a word such as "I042" starts at `at`. Its letter is not looked at.
bool has_code_at(std::string_view text, std::size_t at) {
  return at + 4 <= text.size() && (at == 0 || !is_name_character(text[at - 1])) &&
         is_number(text.substr(at + 1, 3)) && (at + 4 == text.size() || !is_name_character(text[at + 4]));
}

std::string first_labelled_code(std::string_view original) {
  constexpr std::string_view label = "intent:";
  const std::string text = lower_case(original);
  for (std::size_t at = text.find(label); at != npos; at = text.find(label, at + 1)) {
    const std::size_t code = text.find_first_not_of(" \t\n\r\f\v", at + label.size());
    if ((at == 0 || !is_name_character(text[at - 1])) && code != npos && text[code] == 'i' &&
        has_code_at(text, code))
      return 'I' + text.substr(code + 1, 3);
  }
  return {};
}

std::string last_code(std::string_view text) {
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == 'I' && has_code_at(text, at)) return std::string{text.substr(at, 4)};
  }
  return {};
}

double shared_programs(std::vector<std::string> a, std::vector<std::string> b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  std::vector<std::string> both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return static_cast<double>(both.size()) / static_cast<double>(a.size() + b.size() - both.size());
}

}  // namespace

Domain domain_of(std::string_view conversation_id) {
  return conversation_id.starts_with("sim_") && is_number(conversation_id.substr(4)) ? Domain::workflow
                                                                                     : Domain::coding;
}

std::vector<std::string> programs_called(std::string_view tool_calls) {
  std::vector<std::string> called;
  const json::Value calls = json_in(tool_calls);
  if (!calls.is_list()) return called;
  for (const json::Value& call : calls.children) {
    if (call["function"]["name"].text != "bash") continue;
    const json::Value& arguments = call["function"]["arguments"];
    const std::string command =
        simplified(command_in(arguments.is_text() ? json_in(arguments.text) : arguments));
    for (std::string_view rest = command; !rest.empty();) {
      if (const std::string_view name = program_of(take_until(rest, "|;\n")); !name.empty())
        called.emplace_back(name);
    }
  }
  return called;
}

std::string intent_in(const Texts& reply) {
  for (const auto find : {first_labelled_code, last_code}) {
    for (const std::string* text : {&reply.reasoning, &reply.output}) {
      if (std::string code = find(*text); !code.empty()) return code;
    }
  }
  return {};
}

TurnGrade grade_turn(const Rubric& rubric, const Texts& reply) {
  if (rubric.domain == Domain::coding) {
    std::vector<std::string> called = programs_called(reply.tool_calls);
    const double score = shared_programs(rubric.expected, called);
    return {score, std::move(called)};
  }
  const std::string intent = intent_in(reply);
  if (intent.empty()) return {};
  const auto matches = [&](const std::string& code) { return equal_ignoring_case(code, intent); };
  return {std::ranges::any_of(rubric.expected, matches) ? 1.0 : 0.0, {intent}};
}

}  // namespace inferometer::scoring
