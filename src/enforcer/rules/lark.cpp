#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "enforcer/rules/notation.hpp"

namespace inferometer::enforcer {
namespace {

// The regex for a terminal of Lark's `common` library; empty if there is none.
std::string common_terminal(std::string_view name) {
  if (name == "SIGNED_INT" || name == "SIGNED_FLOAT" || name == "SIGNED_NUMBER")
    return "[-+]?(" + common_terminal(name.substr(name.find('_') + 1)) + ')';
  static const std::map<std::string_view, std::string_view> terminals{
      {"DIGIT", R"(\d)"},
      {"HEXDIGIT", R"([\dA-Fa-f])"},
      {"INT", R"(\d+)"},
      {"DECIMAL", R"(\d+\.\d*|\.\d+)"},
      {"_EXP", R"([Ee][-+]?\d+)"},
      {"FLOAT", R"((\d+\.\d*|\.\d+)([Ee][-+]?\d+)?|\d+[Ee][-+]?\d+)"},
      {"NUMBER", R"((\d+(\.\d*)?|\.\d+)([Ee][-+]?\d+)?)"},
      {"ESCAPED_STRING", R"("([^"\\]|\\[^\n])*")"},
      {"LCASE_LETTER", "[a-z]"},
      {"UCASE_LETTER", "[A-Z]"},
      {"LETTER", "[a-zA-Z]"},
      {"WORD", "[a-zA-Z]+"},
      {"CNAME", R"([a-zA-Z_]\w*)"},
      {"WS_INLINE", R"([\t ]+)"},
      {"WS", R"([\t\n\f\r ]+)"},
      {"CR", R"(\r)"},
      {"LF", R"(\n)"},
      {"NEWLINE", R"((\n|\r\n)+)"},
      {"SH_COMMENT", R"(#[^\n]*)"},
      {"CPP_COMMENT", R"(//[^\n]*)"},
      {"C_COMMENT", R"(/\*([^*]|\*+[^*/])*\*+/)"},
      {"SQL_COMMENT", R"(--[^\n]*)"}};
  const auto found = terminals.find(name);
  return found == terminals.end() ? "" : std::string{found->second};
}

bool is_terminal(std::string_view name) {
  if (name.starts_with('_')) name.remove_prefix(1);
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
}

class Lark final : Notation {
 public:
  using Notation::Notation;

  Definitions read() {
    for (skip_lines(); !at_end(); skip_lines()) {
      if (takes("%import")) {
        read_import();
      } else if (takes("%ignore")) {
        in_terminal_ = true;
        ignored_.parts.push_back(either(0));
      } else if (takes("%grammar_options")) {
        read_grammar_options();
      } else {
        read_definition();
      }
      skip_space();
      if (!at_line_end()) refuse(at_, "expected the end of the line; put text in double quotes");
    }
    define(ignored_name, ignored_.parts.empty() ? Term{} : repeated(std::move(ignored_), none));
    Term whole;
    if (ignores_at_start_) whole.parts.push_back(call(ignored_name, 0));
    whole.parts.push_back(call("start", 0));
    return finish("start", std::move(whole));
  }

 private:
  static constexpr std::string_view ignored_name = "%ignore";

  void skip_blanks() {
    while (takes(" ") || takes("\t")) continue;
    if (sees("#") || sees("//")) skip_line();
  }

  void skip_lines() {
    for (skip_blanks(); takes("\n") || takes("\r");) skip_blanks();
  }

  // A definition goes on in the next line only within brackets, or before a "|".
  void skip_space() override {
    skip_blanks();
    const std::size_t line_end = at_;
    skip_lines();
    if (open_groups_ == 0 && !sees("|")) at_ = line_end;
  }

  std::string_view name(std::string_view if_missing) {
    skip_space();
    const std::size_t start = at_;
    while (sees_name_part()) ++at_;
    if (at_ == start) refuse(start, if_missing);
    return text_.substr(start, at_ - start);
  }

  Term repeated(Term part, std::uint32_t max) const {
    Term result = repeat(0, max);
    result.parts.push_back(std::move(part));
    return result;
  }

  void define_once(std::string_view rule, std::size_t where, Term body) {
    if (is_defined(rule))
      refuse(where, fmt::format(R"("{}" is defined twice; join the two with "|")", excerpt(rule, 60)));
    define(rule, std::move(body));
  }

  void refuse_directive() {
    const std::size_t start = at_;
    if (!takes("%") && !takes("@")) return;
    while (sees_name_part()) ++at_;
    refuse_unsupported(start, text_.substr(start, at_ - start));
  }

  void read_definition() {
    refuse_directive();
    const std::size_t start = at_;
    while (takes("?") || takes("!")) continue;  // These shape only the parse tree.
    const std::string_view rule = name(R"(expected a rule, such as root ::= "text" or start: "text")");
    read_options();
    if (sees(".") || sees("{")) refuse_unsupported(at_, "a rule's priority or template");
    expect(":", R"(after the rule's name, or "::=" for GBNF)");
    in_terminal_ = is_terminal(rule);
    define_once(rule, start, either(0));
  }

  void read_import() {
    const std::size_t start = at_;
    if (name("expected \"common\"") != "common") refuse_unsupported(start, "a library other than \"common\"");
    const bool is_list = !takes(".");
    if (is_list) expect("(", R"(or "." after "common")");
    do {
      const std::string_view terminal = name("expected the name of a terminal, such as INT");
      const std::string pattern = common_terminal(terminal);
      if (pattern.empty())
        refuse(at_ - terminal.size(), "\"common\" has no such terminal; define it with a regex");
      skip_space();
      define_once(takes("->") ? name("expected a name after \"->\"") : terminal, start,
                  regex(pattern, "", start));
    } while (is_list && takes(","));
    if (is_list) expect(")", "after the names");
  }

  void read_grammar_options() {
    ++open_groups_;
    expect("{", "before the options");
    for (skip_space(); !takes("}"); skip_space()) {
      const std::size_t start = at_;
      const std::u32string option = quoted();
      expect(":", "after the option's name");
      skip_space();
      if (option == U"allow_initial_skip" && takes("true"))
        ignores_at_start_ = true;
      else if (!takes("false"))
        refuse_unsupported(start, "this option");
      skip_space();
      takes(",");
    }
    --open_groups_;
  }

  std::optional<Term> element(std::size_t depth) override {
    skip_space();
    if (takes("->")) {
      name("expected a name after \"->\"");
      skip_space();
    }
    const std::size_t start = at_;
    if (at_line_end() || sees("|") || sees(")") || sees("]")) return std::nullopt;
    if (sees("\"")) return lexeme(string_or_range());
    if (takes("/")) return lexeme(slashed_regex());
    if (const bool is_optional = takes("["); is_optional || takes("(")) {
      ++open_groups_;
      Term inside = group(is_optional ? "]" : ")", depth);
      --open_groups_;
      return is_optional ? repeated(std::move(inside), 1) : std::move(inside);
    }
    refuse_directive();
    if (sees("<")) refuse_unsupported(start, "a token in angle brackets");
    if (sees("&") || sees("~")) refuse_unsupported(start, "an intersection or a complement");
    const std::string_view word =
        name("expected a string, a /regex/, a rule's name or a group; put text in double quotes");
    return is_terminal(word) ? lexeme(call(word, start)) : call(word, start);
  }

  // Ignored text may follow each terminal of a rule.
  Term lexeme(Term terminal) {
    if (in_terminal_) return terminal;
    Term sequence;
    sequence.parts.push_back(std::move(terminal));
    sequence.parts.push_back(call(ignored_name, at_));
    return sequence;
  }

  Term string_or_range() {
    const std::size_t start = at_;
    const std::u32string first = quoted();
    if (!sees_name_part(1) && takes("i")) return literal(first, true);
    skip_space();
    if (!takes("..")) return literal(first);
    const std::u32string last = quoted();
    if (first.size() != 1 || last.size() != 1 || last < first)
      refuse(start, R"(a range runs from one character to a later one, as in "a".."z")");
    return character({{first.front(), last.front()}});
  }

  Term slashed_regex() {
    const std::size_t start = at_;
    for (; !sees("/"); ++at_) {
      takes("\\");
      if (at_line_end()) refuse(start - 1, "this regex never ends; close it with \"/\"");
    }
    const std::size_t end = at_++;
    while (std::string_view{"ilmsux"}.find(peek()) != std::string_view::npos) ++at_;
    return regex(text_.substr(start, end - start), text_.substr(end + 1, at_ - end - 1), start - 1);
  }

  // JSON's escapes, and Lark's own \x.
  char32_t escape() override {
    if (takes("x")) return hex_digits(2);
    if (takes("u")) {
      const char32_t unit = hex_digits(4);
      if (unit >> 10U != 0xD800 >> 10U || !takes("\\u")) return unit;
      return 0x10000 + ((unit & 0x3FFU) << 10U) + (hex_digits(4) & 0x3FFU);
    }
    const std::size_t index = std::string_view{R"("\/bfnrt)"}.find(peek());
    if (index == std::string_view::npos)
      refuse(at_ - 1, R"(this escape is unknown; write \\ for a backslash, or \u with four hex digits)");
    ++at_;
    return U"\"\\/\b\f\n\r\t"[index];
  }

  Term ignored_{Term::Kind::either};
  std::size_t open_groups_ = 0;
  bool in_terminal_ = false, ignores_at_start_ = false;
};

}  // namespace

Definitions read_lark(std::string_view text, Budget& budget) { return Lark{text, budget}.read(); }

}  // namespace inferometer::enforcer
