#include <algorithm>
#include <array>
#include <initializer_list>
#include <string>

#include "scoring/characters.hpp"
#include "scoring/extract.hpp"

// Each form is tried at every place, and reads on only over text that no other try of it reads. Regular
// expressions for the same forms take quadratic time on a reply of blank lines or open braces.
namespace inferometer::scoring {
namespace {

using Choice = std::optional<int>;

Choice capital(char32_t code) {
  return code >= 'A' && code <= 'D' ? Choice{static_cast<int>(code - 'A')} : std::nullopt;
}

Choice either_case(char32_t code) { return capital(code >= 'a' ? code - 32 : code); }

bool is_emphasis(char32_t code) { return code == '*' || code == '_'; }

class Cursor {
 public:
  Cursor(std::u32string_view text, std::size_t at) : text_{text}, at_{at} {}

  // These give 0 outside the text.
  char32_t ahead(std::size_t by = 0) const { return at_ + by < text_.size() ? text_[at_ + by] : 0; }
  char32_t behind() const { return at_ > 0 ? text_[at_ - 1] : 0; }

  bool leads_line() const {
    if (is_python_space(ahead())) return false;
    std::size_t start = at_;
    while (start > 0 && text_[start - 1] != '\n' && is_python_space(text_[start - 1])) --start;
    return start == 0 || text_[start - 1] == '\n';
  }

  char32_t next() { return at_ < text_.size() ? text_[at_++] : 0; }

  bool take(std::u32string_view any_of) {
    if (any_of.find(ahead()) == std::u32string_view::npos) return false;
    ++at_;
    return true;
  }

  // In either case.
  bool take_word(std::u32string_view word) {
    if (!std::ranges::equal(text_.substr(at_, word.size()), word, {}, ascii_lower)) return false;
    at_ += word.size();
    return true;
  }

  bool take_emphasis() {
    if (!is_emphasis(ahead())) return false;
    at_ += ahead(1) == ahead() ? 2 : 1;
    return true;
  }

  void skip_spaces() {
    while (is_python_space(ahead())) ++at_;
  }

  // Whether there was anything to skip.
  bool skip_until(std::u32string_view any_of) {
    const std::size_t from = at_;
    at_ = std::min(text_.find_first_of(any_of, at_), text_.size());
    return at_ > from;
  }

  void skip_separator() {
    skip_spaces();
    take(U":-\u2013");
  }

  // Not the start of a word, nor the article of "answer a question".
  Choice letter() const {
    const bool is_article = ahead() == 'a' && ahead(1) == ' ' && is_word(ahead(2));
    return is_article || (is_word(ahead(1)) && !is_emphasis(ahead(1))) ? std::nullopt : either_case(ahead());
  }

  Choice lone_letter() {
    skip_spaces();
    return letter();
  }

 private:
  std::u32string_view text_;
  std::size_t at_;
};

bool take_answer_label(Cursor& at) {
  if (is_word(at.behind()) || !at.take_word(U"answer")) return false;
  at.take(U"sS");
  if (is_word(at.ahead())) return false;
  at.skip_separator();
  return true;
}

// **Answer:** A
Choice after_emphasized_answer(Cursor at) {
  if (!is_emphasis(at.behind()) || !at.take_word(U"answer")) return std::nullopt;
  at.take(U"sS");
  at.skip_separator();
  return at.take_emphasis() ? at.lone_letter() : std::nullopt;
}

// Answer: **A**, at the start of a line
Choice on_answer_line(Cursor at) {
  if (!at.leads_line()) return std::nullopt;
  at.take_emphasis();
  if (!at.take_word(U"answer")) return std::nullopt;
  at.take(U":");
  at.take_emphasis();
  at.skip_spaces();
  at.take(U":");
  at.skip_spaces();
  at.take_emphasis();
  return at.letter();
}

// answer: (A)
Choice bracketed_after_answer(Cursor at) {
  if (!take_answer_label(at)) return std::nullopt;
  at.skip_spaces();
  if (!at.take(U"(")) return std::nullopt;
  at.skip_spaces();
  const Choice choice = either_case(at.next());
  at.skip_spaces();
  return at.take(U")") ? choice : std::nullopt;
}

// answer - A
Choice after_answer(Cursor at) { return take_answer_label(at) ? at.lone_letter() : std::nullopt; }

// the answer is A; the best option would be: **(A)**
Choice stated(Cursor at) {
  const auto take_any = [&](std::initializer_list<std::u32string_view> words) {
    return std::ranges::any_of(words, [&](std::u32string_view word) { return at.take_word(word); });
  };
  if (is_ascii_alphanumeric(at.behind()) || !take_any({U"answer", U"correct option", U"correct choice",
                                                       U"best option", U"best choice", U"\u7B54\u6848"}))
    return std::nullopt;
  at.take_emphasis();
  at.skip_spaces();
  if (!take_any({U"is", U"'s", U"would be", U"should be", U"must be", U"\u662F", U"\u4E3A", U"\uFF1A"}) ||
      (is_ascii_alphanumeric(at.ahead()) && is_ascii_alphanumeric(at.behind())))
    return std::nullopt;
  for (bool skipped = true; skipped;) {
    at.skip_spaces();
    skipped = at.take(U":\uFF1A*_([\"'$") || take_any({U"option", U"choice", U"therefore", U"clearly"});
  }
  return at.letter();
}

// option A
Choice after_option(Cursor at) {
  if (is_word(at.behind()) || (!at.take_word(U"option") && !at.take_word(U"choice")) || is_word(at.ahead()))
    return std::nullopt;
  at.skip_separator();
  return at.lone_letter();
}

// (A) or [A]
Choice bracketed(Cursor at) {
  if (is_ascii_alphanumeric(at.behind()) || !at.take(U"([")) return std::nullopt;
  at.skip_spaces();
  const Choice choice = capital(at.next());
  at.skip_spaces();
  return at.take(U")]") && !is_ascii_alphanumeric(at.ahead()) ? choice : std::nullopt;
}

bool opens_emphasis(Cursor& at) { return !is_ascii_alphanumeric(at.behind()) && at.take(U"*_"); }
bool closes_emphasis(Cursor& at) { return at.take(U"*_") && !is_ascii_alphanumeric(at.ahead()); }

// **A**
Choice emphasized(Cursor at) {
  if (!opens_emphasis(at)) return std::nullopt;
  const Choice choice = capital(at.next());
  return closes_emphasis(at) ? choice : std::nullopt;
}

// **A) its text**
Choice emphasized_with_text(Cursor at) {
  if (!opens_emphasis(at)) return std::nullopt;
  at.skip_spaces();
  const Choice choice = capital(at.next());
  return choice && at.take(U")") && at.skip_until(U"*_\n") && closes_emphasis(at) ? choice : std::nullopt;
}

// A, at the start of a line
Choice leading_line(Cursor at) {
  if (!at.leads_line()) return std::nullopt;
  at.take_emphasis();
  return capital(at.ahead()) ? at.letter() : std::nullopt;
}

template <Choice (*form)(Cursor)>
Choice first(std::u32string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const Choice choice = form({text, at})) return choice;
  }
  return std::nullopt;
}

// Between `opening` and the next closing brace.
Choice in_braces(std::u32string_view text, std::u32string_view opening) {
  for (std::size_t at = text.find(opening); at != std::u32string_view::npos; at = text.find(opening, at)) {
    const std::size_t end = text.find('}', at);
    if (end == std::u32string_view::npos) break;
    for (; at < end; ++at) {
      if (const Choice choice = capital(text[at])) return choice;
    }
  }
  return std::nullopt;
}

Choice boxed(std::u32string_view text) { return in_braces(text, U"\\boxed{"); }
Choice in_latex_bold(std::u32string_view text) { return in_braces(text, U"\\textbf{"); }

// A reply that thinks aloud states several, and means the last, unless it goes on to box one.
Choice last_stated(std::u32string_view text) {
  for (std::size_t at = text.size(); at-- > 0;) {
    if (const Choice choice = stated({text, at})) return boxed(text).value_or(*choice);
  }
  return std::nullopt;
}

Choice first_character(std::u32string_view text) {
  return Cursor{text, text.starts_with(U"**") ? 2U : 0U}.letter();
}

constexpr std::array<Choice (*)(std::u32string_view), 13> forms{first<after_emphasized_answer>,
                                                                first<on_answer_line>,
                                                                first<bracketed_after_answer>,
                                                                first<after_answer>,
                                                                last_stated,
                                                                first<after_option>,
                                                                boxed,
                                                                first<bracketed>,
                                                                first<emphasized>,
                                                                in_latex_bold,
                                                                first<emphasized_with_text>,
                                                                first<leading_line>,
                                                                first_character};

}  // namespace

std::optional<int> find_choice(std::string_view reply) {
  const std::u32string text = codes_of(reply);
  for (const auto form : forms) {
    if (const Choice choice = form(text)) return choice;
  }
  return std::nullopt;
}

}  // namespace inferometer::scoring
