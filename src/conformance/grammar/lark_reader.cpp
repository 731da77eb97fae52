#include <fmt/core.h>

#include <cctype>

#include "conformance/grammar/reader.hpp"

namespace inferometer::conformance {
namespace {

std::optional<std::string> regex_of_common(std::string_view name) {
  const std::string integer = "[0-9]+";
  const std::string decimal = R"((?:[0-9]+\.[0-9]*|\.[0-9]+))";
  const std::string exponent = "(?:[eE][+-]?[0-9]+)";
  const std::string real = fmt::format("(?:{0}{1}|{2}{1}?)", integer, exponent, decimal);
  const std::string number = fmt::format("(?:{}|{})", real, integer);
  const std::map<std::string_view, std::string> library{{"INT", integer},
                                                        {"SIGNED_INT", "[+-]?" + integer},
                                                        {"DECIMAL", decimal},
                                                        {"_EXP", exponent},
                                                        {"FLOAT", real},
                                                        {"SIGNED_FLOAT", "[+-]?" + real},
                                                        {"NUMBER", number},
                                                        {"SIGNED_NUMBER", "[+-]?" + number},
                                                        {"DIGIT", "[0-9]"},
                                                        {"HEXDIGIT", "[0-9a-fA-F]"},
                                                        {"ESCAPED_STRING", R"("(?:\\.|[^\\"])*")"},
                                                        {"LCASE_LETTER", "[a-z]"},
                                                        {"UCASE_LETTER", "[A-Z]"},
                                                        {"LETTER", "[A-Za-z]"},
                                                        {"WORD", "[A-Za-z]+"},
                                                        {"CNAME", "[A-Za-z_][0-9A-Za-z_]*"},
                                                        {"WS_INLINE", "[ \t]+"},
                                                        {"WS", "[ \t\n\r\f]+"},
                                                        {"CR", "\r"},
                                                        {"LF", "\n"},
                                                        {"NEWLINE", "(?:\r?\n)+"},
                                                        {"SH_COMMENT", "#.*"},
                                                        {"CPP_COMMENT", "//.*"},
                                                        {"SQL_COMMENT", "--.*"},
                                                        {"C_COMMENT", R"(/\*(?:[^*]|\*+[^*/])*\*+/)"}};
  if (!library.contains(name)) return std::nullopt;
  return library.at(name);
}

class LarkReader {
 public:
  explicit LarkReader(std::string_view text) : in_{text} {}

  Productions read() {
    const Symbol start = builder_.named("start", in_);
    for (blank_lines(); !in_.rest.empty(); blank_lines()) {
      statement();
      space();
      if (!in_.rest.empty() && !in_.sees_any("\r\n"))
        in_.mistake("the line should end here; remove the rest");
    }
    const Symbol gap = ignored_.empty() ? builder_.choice({{}})
                                        : builder_.repeat(builder_.choice(std::move(ignored_)), {}, in_);
    builder_.define("%", gap, in_);
    return builder_.finish("start", skips_first_ ? builder_.choice({{gap, start}}) : start);
  }

 private:
  void blank_lines() {
    for (in_.eat_all(" \t\r\n"); in_.eat("#") || in_.eat("//"); in_.eat_all(" \t\r\n")) in_.eat_until("\r\n");
  }

  void space() {
    in_.eat_all(" \t");
    if (in_.eat("#") || in_.eat("//")) in_.eat_until("\r\n");
    const Cursor here = in_;
    blank_lines();
    if (depth_ == 0 && !in_.sees_any("|")) in_ = here;
  }

  std::string_view word(std::string_view advice) {
    space();
    std::size_t size = 0;
    for (const std::string_view rest = in_.rest; size < rest.size() && rest.substr(size, 2) != "->"; ++size) {
      if (std::isalnum(static_cast<unsigned char>(rest[size])) == 0 && rest[size] != '_' && rest[size] != '-')
        break;
    }
    if (size == 0) in_.mistake(advice);
    const std::string_view found = in_.rest.substr(0, size);
    in_.rest.remove_prefix(size);
    return found;
  }

  static bool names_terminal(std::string_view name) {
    const std::size_t first = name.size() > 1 && name[0] == '_' ? 1 : 0;
    return std::isupper(static_cast<unsigned char>(name[first])) != 0;
  }

  void give_up_on_extension() const {
    // What other engines' dialects have is no mistake.
    if (in_.sees_any("'")) in_.unsupported("a string in single quotes");
    if (in_.rest.starts_with("::")) in_.unsupported("a rule with a parameter");
    if (!in_.sees_any("%@")) return;
    in_.unsupported(printable(excerpt(Cursor{in_}.eat_until(" \t\r\n{"), 40)));
  }

  void statement() {
    const Cursor start = in_;
    if (in_.eat("%ignore")) {
      within_terminal_ = true;
      ignored_.push_back({alternatives()});
    } else if (in_.eat("%import")) {
      import_common(start);
    } else if (in_.eat("%grammar_options")) {
      grammar_options();
    } else {
      give_up_on_extension();
      in_.eat_all("?!");
      const std::string_view name =
          word(R"(no rule starts like this; write root ::= "text" or start: "text")");
      give_up_on_extension();
      skip_rule_options(in_);
      if (in_.sees_any(".{")) in_.unsupported("a priority or a template");
      space();
      in_.need(":", "after the name of the rule, or \"::=\" for GBNF");
      within_terminal_ = names_terminal(name);
      define(name, alternatives(), start);
    }
  }

  void grammar_options() {
    const Cursor start = in_;
    std::string text{in_.eat_until("}")};
    in_.need("}", "after the options");
    std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
    for (Cursor options{text}; options.eat("{") || options.eat(",");) {
      const std::string_view option = options.eat_until(",");
      if (option == R"("allow_initial_skip":true)")
        skips_first_ = true;
      else if (!option.empty() && !option.ends_with(":false"))
        start.unsupported("a grammar with these options");
    }
  }

  void define(std::string_view name, Symbol body, const Cursor& where) {
    if (!builder_.define(name, body, where))
      where.mistake(fmt::format("\"{}\" has a definition already; keep one", excerpt(name, 60)));
  }

  void import_common(const Cursor& start) {
    if (word("name a library, such as common") != "common") start.unsupported("this library");
    space();
    const bool several = in_.eat("(");
    if (!several) in_.need(".", "after the library");
    do {
      std::string_view name = word("name a terminal, such as INT");
      const std::optional<std::string> regex = regex_of_common(name);
      if (!regex) start.mistake(fmt::format("common lacks \"{}\"; define it yourself", excerpt(name, 60)));
      space();
      if (in_.eat("->")) name = word("give the terminal a name");
      define(name, read_embedded_regex(*regex, "", start, builder_), start);
    } while (several && in_.eat(","));
    if (several) in_.need(")", "after the terminals");
  }

  Symbol alternatives() {
    std::vector<Symbols> found(1);
    for (space(); !in_.rest.empty() && !in_.sees_any(")]\r\n"); space()) {
      if (in_.eat("|")) {
        found.emplace_back();
      } else if (in_.eat("->")) {
        word("give the alternative a name");
      } else {
        Symbol symbol = item();
        while (const std::optional<Count> times = count()) symbol = builder_.repeat(symbol, *times, in_);
        found.back().push_back(symbol);
      }
    }
    return builder_.choice(std::move(found));
  }

  std::optional<Count> count() {
    space();
    if (!in_.eat("~")) return read_count(in_);
    const std::optional<std::uint32_t> least = read_number(in_);
    if (!least) in_.unsupported("a \"~\" without a count");
    const Count times{*least, in_.eat("..") ? read_number(in_) : least};
    if (!times.most) in_.mistake("add the largest count");
    return times;
  }

  Symbol item() {
    const Cursor start = in_;
    if (in_.sees_any("([")) {
      const bool optional = in_.character() == '[';
      if (++depth_ > max_grammar_depth) start.unsupported("nesting so deep");
      const Symbol inside = alternatives();
      --depth_;
      if (!in_.eat(optional ? "]" : ")")) start.mistake("the group is left open; add its closing bracket");
      return optional ? builder_.repeat(inside, {0, 1}, start) : inside;
    }
    if (in_.sees_any("\"")) return with_gap(text(start));
    if (in_.eat("/")) return with_gap(regex(start));
    give_up_on_extension();
    if (in_.sees_any("<&~")) start.unsupported("a token in angle brackets, an intersection or a complement");
    const std::string_view name = word("no item starts like this; put text in double quotes");
    const Symbol symbol = builder_.named(name, start);
    return names_terminal(name) ? with_gap(symbol) : symbol;
  }

  Symbol with_gap(Symbol terminal) {
    return within_terminal_ ? terminal : builder_.choice({{terminal, builder_.named("%", in_)}});
  }

  Symbol text(const Cursor& start) {
    const std::u32string codes = string();
    const bool any_case = in_.eat("i");
    space();
    if (in_.eat("..")) {
      space();
      const std::u32string high = string();
      if (codes.size() != 1 || high.size() != 1 || high[0] < codes[0])
        start.mistake(R"(the range is malformed; write it like "a".."z")");
      return builder_.terminal({{{codes[0], high[0]}}});
    }
    Symbols letters;
    for (const char32_t code : codes) {
      const bool has_case = any_case && code < 0x80 && std::isalpha(static_cast<int>(code)) != 0;
      letters.push_back(has_case ? builder_.choice({{builder_.letter(code)}, {builder_.letter(code ^ 32U)}})
                                 : builder_.letter(code));
    }
    return builder_.choice({std::move(letters)});
  }

  std::u32string string() {
    const Cursor start = in_;
    in_.need("\"", "to open a string");
    std::u32string codes;
    while (!in_.eat("\"")) {
      if (in_.rest.empty()) start.mistake("the string is left open; add a quote");
      const char32_t code = in_.eat("\\") ? escaped() : in_.character();
      if (code >= 0xDC00 && code <= 0xDFFF && !codes.empty() && codes.back() >= 0xD800 &&
          codes.back() < 0xDC00)
        codes.back() = 0x10000 + (codes.back() - 0xD800) * 0x400 + (code - 0xDC00);
      else
        codes += code;
    }
    return codes;
  }

  char32_t escaped() {
    if (in_.eat("u")) return in_.hex(4);
    if (in_.eat("x")) return in_.hex(2);
    if (in_.sees_any("\"\\/")) return in_.character();
    for (const char* pair : {"b\b", "f\f", "n\n", "r\r", "t\t"}) {
      if (in_.eat({pair, 1})) return static_cast<char32_t>(pair[1]);
    }
    in_.mistake(R"(there is no such escape; write \\ for a backslash)");
  }

  Symbol regex(const Cursor& start) {
    const std::string_view from = in_.rest;
    for (in_.eat_until("\\/\r\n"); in_.eat("\\"); in_.eat_until("\\/\r\n")) in_.character();
    const std::string_view pattern = from.substr(0, from.size() - in_.rest.size());
    if (!in_.eat("/")) start.mistake("the regex is left open; add \"/\"");
    return read_embedded_regex(pattern, in_.eat_all("ilmsux"), start, builder_);
  }

  Cursor in_;
  ProductionsBuilder builder_;
  std::vector<Symbols> ignored_;
  std::size_t depth_ = 0;
  bool within_terminal_ = false, skips_first_ = false;
};

}  // namespace

Productions read_lark(std::string_view text) { return LarkReader{text}.read(); }

}  // namespace inferometer::conformance
