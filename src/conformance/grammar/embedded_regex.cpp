#include <fmt/core.h>

#include <cctype>

#include "conformance/grammar/reader.hpp"

namespace inferometer::conformance {
namespace {

// PCRE2 knows "\u00e9" and "\u{e9}" as "\x{e9}".
std::string with_braced_codes(std::string_view source) {
  std::string text;
  for (Cursor in{source}; !in.rest.empty();) {
    text += in.eat_until("\\");
    if (in.eat("\\u{")) {
      text += "\\x{";
      continue;
    }
    const bool is_code = in.eat("\\u");
    const std::string part{in.rest.substr(0, is_code ? 4 : 2)};
    in.rest.remove_prefix(part.size());
    text += is_code ? "\\x{" + part + '}' : part;
  }
  return text;
}

// Turns a regex's groups, branches and counts into rules, and leaves each single character to PCRE2.
class EmbeddedRegex {
 public:
  EmbeddedRegex(std::string_view pattern, const Cursor& where, ProductionsBuilder& builder)
      : in_{pattern}, where_{where}, builder_{builder} {}

  Symbol whole(std::string flags) {
    const Symbol symbol = branches(std::move(flags), 0);
    if (!in_.rest.empty()) where_.mistake("the regex has a \")\" too many; write \\) for the character");
    return symbol;
  }

 private:
  // `flags` is what puts them in force, such as "(?i)(?-s)".
  Symbol branches(std::string flags, std::size_t depth) {
    if (depth > max_grammar_depth) where_.unsupported("nesting so deep");
    std::vector<Symbols> found(1);
    while (!in_.rest.empty() && !in_.sees_any(")")) {
      if (in_.eat("|")) {
        found.emplace_back();
        continue;
      }
      Symbol symbol = in_.eat("(") ? group(flags, depth) : single(flags);
      if (const std::optional<Count> count = read_count(in_)) {
        if (in_.sees_any("+")) where_.unsupported("a possessive quantifier");
        in_.eat("?");
        symbol = builder_.repeat(symbol, *count, where_);
      }
      found.back().push_back(symbol);
    }
    return builder_.choice(std::move(found));
  }

  Symbol group(std::string& flags, std::size_t depth) {
    std::string inner = flags;
    if (in_.eat("?<=") || in_.eat("?<!")) where_.unsupported("a look-behind");
    if (in_.eat("?<") || in_.eat("?P<")) {
      in_.eat_until(">");
      in_.eat(">");
    } else if (in_.eat("?") && !in_.eat(":")) {
      inner += fmt::format("(?{})", in_.eat_all("is-"));
      if (inner.size() > 200) where_.unsupported("a regex with so many flags");
      if (in_.eat(")")) {
        flags = inner;
        return builder_.choice({{}});
      }
      if (!in_.eat(":")) where_.unsupported("a regex with this kind of group");
    }
    const Symbol symbol = branches(inner, depth + 1);
    if (!in_.eat(")")) where_.mistake("a group of the regex is left open; add \")\"");
    return symbol;
  }

  Symbol single(const std::string& flags) {
    if (read_count(in_)) where_.mistake("the regex repeats nothing; put a backslash before the character");
    for (const char* anchor : {"^", "$", "\\A", "\\Z", "\\z"}) {
      if (in_.eat(anchor)) return builder_.choice({{}});
    }
    const std::string_view start = in_.rest;
    if (in_.eat("[")) {
      skip_class();
    } else if (in_.eat("\\")) {
      skip_escape();
    } else if (!in_.eat(".")) {
      const char32_t code = in_.character();
      if (flags.find('i') == npos) return builder_.letter(code);
      return builder_.pattern(fmt::format("{}\\x{{{:X}}}", flags, std::uint32_t{code}), where_);
    }
    return builder_.pattern(flags + with_braced_codes(start.substr(0, start.size() - in_.rest.size())),
                            where_);
  }

  void skip_class() {
    in_.eat("^");
    in_.eat("]");
    while (!in_.eat("]")) {
      if (in_.rest.starts_with("[:")) where_.unsupported("a POSIX class");
      in_.eat("\\");
      if (in_.rest.empty()) where_.mistake("a class of the regex is left open; add \"]\"");
      in_.rest.remove_prefix(1);
    }
  }

  void skip_escape() {
    if (in_.rest.empty()) where_.mistake("the regex ends in a backslash; write two for the character");
    const char32_t letter = in_.character();
    const auto is_one_of = [&](std::u32string_view letters) { return letters.find(letter) != npos; };
    if (is_one_of(U"pPxu") && in_.eat("{")) {
      in_.eat_until("}");
      in_.eat("}");
    } else if (is_one_of(U"xu")) {
      in_.rest.remove_prefix(std::min<std::size_t>(letter == 'x' ? 2 : 4, in_.rest.size()));
    } else if (letter < 0x80 && std::isalnum(static_cast<int>(letter)) != 0 && !is_one_of(U"afnrtdDsSwW")) {
      where_.unsupported(fmt::format("a regex with \\{}", static_cast<char>(letter)));
    }
  }

  Cursor in_;
  const Cursor& where_;
  ProductionsBuilder& builder_;
};

}  // namespace

Symbol read_embedded_regex(std::string_view pattern, std::string_view flags, const Cursor& where,
                           ProductionsBuilder& builder) {
  if (flags.find_first_not_of("isu") != npos) where.unsupported("a regex with flags other than i, s and u");
  return EmbeddedRegex{pattern, where, builder}.whole(
      fmt::format("{}{}", flags.find('i') != npos ? "(?i)" : "", flags.find('s') != npos ? "(?s)" : ""));
}

}  // namespace inferometer::conformance
