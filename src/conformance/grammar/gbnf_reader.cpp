#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "conformance/grammar/reader.hpp"

namespace inferometer::conformance {
namespace {

// Takes what either llama.cpp or xgrammar does.
class GbnfReader {
 public:
  explicit GbnfReader(std::string_view text) : in_{text} {}

  Productions read() {
    const Symbol root = builder_.named("root", in_);
    for (space(); !in_.rest.empty(); space()) {
      const Cursor start = in_;
      const std::string_view name = word();
      if (name.empty()) in_.mistake("no rule starts like this; remove it, or write name ::= ...");
      skip_rule_options(in_);
      space();
      in_.need("::=", "after the name of the rule");
      builder_.define(name, alternatives(0), start);
      if (in_.eat("(=")) {  // A hint for xgrammar's speed.
        alternatives(0);
        in_.need(")", "to close the look-ahead");
      }
    }
    return builder_.finish("root", root);
  }

 private:
  void space() {
    for (in_.eat_all(" \t\r\n"); in_.eat("#"); in_.eat_all(" \t\r\n")) in_.eat_until("\r\n");
  }

  std::string_view word() {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const std::string_view start = in_.rest;
    Cursor ahead = in_;
    while (!ahead.eat_all(letters).empty()) {
      in_ = ahead;
      ahead.eat(".");
    }
    return start.substr(0, start.size() - in_.rest.size());
  }

  bool starts_next_rule() {
    const Cursor start = in_;
    const bool has_name = !word().empty();
    if (has_name && in_.eat("[")) {
      in_.eat_until("]\n");
      in_.eat("]");
    }
    space();
    const bool found = has_name && in_.eat("::=");
    in_ = start;
    return found;
  }

  Symbol alternatives(std::size_t depth) {
    if (depth > max_grammar_depth) in_.unsupported("nesting so deep");
    std::vector<Symbols> found(1);
    for (space(); !in_.rest.empty() && !in_.sees_any(")") && !in_.rest.starts_with("(="); space()) {
      if (starts_next_rule()) break;
      if (in_.eat("|")) {
        found.emplace_back();
        continue;
      }
      Symbol symbol = item(depth);
      for (space(); const std::optional<Count> count = read_count(in_); space())
        symbol = builder_.repeat(symbol, *count, in_);
      found.back().push_back(symbol);
    }
    return builder_.choice(std::move(found));
  }

  Symbol item(std::size_t depth) {
    const Cursor start = in_;
    if (in_.sees_any("\"")) {
      Symbols letters;
      for (const char32_t code : string()) letters.push_back(builder_.letter(code));
      return builder_.choice({std::move(letters)});
    }
    if (in_.eat("[")) return character_class(start);
    if (in_.eat(".")) return builder_.terminal({.negated = true});
    if (in_.eat("(")) {
      const Symbol inside = alternatives(depth + 1);
      if (!in_.eat(")")) start.mistake("the group is left open; add \")\"");
      return inside;
    }
    if (in_.eat("<") || in_.eat("!<")) start.unsupported("a token in angle brackets");
    if (in_.sees_any("{")) in_.mistake("the count is malformed; write {2}, {2,} or {2,5} after an item");
    const std::string_view name = word();
    if (name.empty()) in_.mistake("no item starts like this; put text in double quotes");
    if (!in_.sees_any("(")) return builder_.named(name, start);
    if (name == "Regex") return regex(start);
    if (name == "Substring" || name == "TagDispatch" || name == "Token" || name == "ExcludeToken" ||
        name == "TokenTagDispatch")
      start.unsupported(fmt::format("the macro {}", name));
    return builder_.named(name, start);
  }

  std::u32string string() {
    const Cursor start = in_;
    in_.need("\"", "to open a string");
    std::u32string codes;
    while (!in_.rest.empty() && !in_.sees_any("\"")) codes += code();
    if (!in_.eat("\"")) start.mistake("the string is left open; add a quote");
    return codes;
  }

  Symbol character_class(const Cursor& start) {
    Terminal terminal{.negated = in_.eat("^")};
    while (!in_.rest.empty() && !in_.sees_any("]")) {
      const Cursor member = in_;
      const char32_t low = code();
      const bool is_range = in_.rest.size() > 1 && in_.rest[1] != ']' && in_.eat("-");
      if (terminal.ranges.emplace_back(low, is_range ? code() : low).second < low)
        member.mistake("the range is backwards; swap its ends, or put the hyphen last");
    }
    if (!in_.eat("]")) start.mistake("the class is left open; add \"]\"");
    return builder_.terminal(std::move(terminal));
  }

  char32_t code() {
    const Cursor start = in_;
    if (!in_.eat("\\")) return in_.character();
    const char32_t letter = in_.character();
    if (letter == 'u' || letter == 'U') return in_.hex(letter == 'u' ? 4 : 8);
    if (letter == 'x') {
      std::string_view digits = Cursor{in_}.eat_all("0123456789abcdefABCDEF");
      const std::size_t count = digits.size();
      digits.remove_prefix(std::min(digits.find_first_not_of('0'), count));
      if (count > 2 && (digits.size() < 6 || (digits.size() == 6 && digits.starts_with("10"))))
        start.unsupported(
            "llama.cpp and xgrammar differ on \\x before three hex digits; unless written with \\u, it");
      return in_.hex(count == 1 ? 1 : 2);
    }
    static const std::map<char32_t, char32_t> controls{{'0', 0},  {'a', 7},  {'b', 8},  {'t', 9}, {'n', 10},
                                                       {'v', 11}, {'f', 12}, {'r', 13}, {'e', 27}};
    if (controls.contains(letter)) return controls.at(letter);
    if (std::u32string_view{U"\\\"'[](){}|^$.*+?/-"}.find(letter) == npos)
      start.mistake(R"(there is no such escape; write \\ for a backslash, and [0-9] for \d)");
    return letter;
  }

  std::string argument() {
    space();
    std::string text;
    for (const char32_t code : string()) append_utf8(text, code);
    space();
    return text;
  }

  Symbol regex(const Cursor& start) {
    in_.eat("(");
    const std::string pattern = argument();
    std::optional<std::string> flags;
    while (in_.eat(",")) {
      const std::string_view name = trim(in_.eat_until("="));
      in_.need("=", "after the name of the argument");
      space();
      if (name == "flags") {
        flags = argument();
      } else if (name != "json_string" || !in_.eat("false")) {
        start.unsupported("a Regex with this argument");
      }
      space();
    }
    in_.need(")", "after the arguments");
    return read_embedded_regex(pattern, flags.value_or("s"), start, builder_);
  }

  Cursor in_;
  ProductionsBuilder builder_;
};

}  // namespace

Productions read_gbnf(std::string_view text) { return GbnfReader{text}.read(); }

}  // namespace inferometer::conformance
