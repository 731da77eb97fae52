#include "tokenizer/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "tokenizer/growth.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

using namespace std::string_view_literals;

PCRE2_SPTR units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
  std::array<char, 256> text{};
  pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(text.data()), text.size());
  return text.data();
}

// Rewrites Oniguruma's Ruby syntax as PCRE2's.
class Translator {
 public:
  explicit Translator(std::string_view source) : rest_{source} {}

  std::string run() {
    while (!rest_.empty()) {
      if (rest_.front() == '\\')
        escape();
      else if (class_depth_ > 0)
        inside_class();
      else
        outside_class();
    }
    return out_;
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  static void refuse(std::string_view construct) { refuse_unknown("regex construct", construct); }

  void escape() {
    const std::string_view code = take(2);
    if ("wWbBhHQEXR"sv.find(code.back()) != std::string_view::npos) refuse(code);
    if (code == "\\u") {
      out_ += fmt::format("\\x{{{}}}", take(4));
    } else if (code == "\\v") {
      out_ += "\\x0B";
    } else if (rest_.starts_with('{') && "pPx"sv.find(code.back()) != std::string_view::npos) {
      out_ += code;
      out_ += take(1);
      const std::string_view name = take(rest_.find('}'));
      // To PCRE2 a bare script name also covers the characters that the script only shares.
      if (code != "\\x" && is_script(name)) out_ += "sc:";
      out_ += name;
    } else {
      out_ += code;
    }
  }

  static bool is_script(std::string_view name) {
    const std::string probe = fmt::format("\\p{{sc:{}}}", name);
    int error = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code* code = pcre2_compile(units(probe), probe.size(), PCRE2_UTF, &error, &offset, nullptr);
    const bool compiled = code != nullptr;
    pcre2_code_free(code);
    return compiled;
  }

  // A class within a class is their union.
  void inside_class() {
    for (const auto construct : {"&&"sv, "[^"sv, "[:"sv}) {
      if (rest_.starts_with(construct)) refuse(construct);
    }
    const char next = take(1).front();
    if (next == '[')
      ++class_depth_;
    else if (next != ']' || --class_depth_ == 0)
      out_ += next;
  }

  void outside_class() {
    for (const auto construct : {"(?m"sv, "(?i)"sv, "(?x"sv, "(*"sv, "{,"sv, "[]"sv, "[^]"sv}) {
      if (rest_.starts_with(construct)) refuse(construct);
    }
    // Possessive to PCRE2, and repeated to Oniguruma.
    if (rest_.starts_with('{')) {
      const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
      if (end != std::string_view::npos && rest_.substr(end).starts_with("}+"))
        refuse(rest_.substr(0, end + 2));
    }
    if (rest_.front() == '[') class_depth_ = 1;
    out_ += take(1);
  }

  std::string_view rest_;
  std::string out_;
  int class_depth_ = 0;
};

// `text`, or a copy of equal layout in which PCRE2 classes every character as Oniguruma does.
std::string_view with_stand_ins(std::string_view text, std::string& copy) {
  copy.clear();
  for (std::size_t at = unicode::skip_ascii(text, 0); at < text.size();) {
    const Utf8Character character = unicode::read_valid(&text[at]);
    if (unicode::traits_of(character.code).has_stand_in) {
      copy += text.substr(copy.size(), at - copy.size());
      append_utf8(copy, unicode::stand_ins.find(character.code)->value);
    }
    at = unicode::skip_ascii(text, at + character.size);
  }
  return copy.empty() ? text : copy.append(text.substr(copy.size()));
}

std::optional<Match> search(const pcre2_code* code, std::string_view text, std::size_t from) {
  thread_local const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  const auto run = [&](std::uint32_t options) {
    return pcre2_match(code, units(text), text.size(), from, options | PCRE2_NO_UTF_CHECK, data.get(),
                       nullptr);
  };
  int result = run(0);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = run(PCRE2_NO_JIT);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) throw Error{fmt::format("the tokenizer's regex failed on this text: {}", describe(result))};
  const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(data.get());
  return Match{ends[0], ends[1]};
}

}  // namespace

Pattern Pattern::literal(std::string_view text) {
  if (text.empty()) return regex("");
  Pattern pattern;
  pattern.literal_ = text;
  return pattern;
}

Pattern Pattern::regex(std::string_view source) {
  const std::string translated = Translator{source}.run();
  int error = 0;
  PCRE2_SIZE offset = 0;
  Pattern pattern;
  constexpr std::uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  pattern.code_.reset(pcre2_compile(units(translated), translated.size(), options, &error, &offset, nullptr),
                      pcre2_code_free);
  if (!pattern.code_)
    throw Error{fmt::format("the tokenizer's regex \"{}\" does not compile: {}", excerpt(source, 60),
                            describe(error))};
  pcre2_jit_compile(pattern.code_.get(), PCRE2_JIT_COMPLETE);  // If this fails, matching is only slower.
  for (const KnownPattern& known : known_patterns()) {
    if (known.source == source) pattern.scanner_ = known.scanner;
  }
  return pattern;
}

Pattern Pattern::read(const Json& pattern) {
  const auto text = pattern.find("String");
  return text ? literal(text->text()) : regex(pattern["Regex"].text());
}

bool Pattern::find_all(std::string_view text, std::vector<Match>& matches) const {
  if (!code_) {
    for (auto at = text.find(literal_); at != std::string_view::npos;
         at = text.find(literal_, at + literal_.size()))
      matches.emplace_back(at, at + literal_.size());
    return false;
  }
  std::size_t at = scanner_ ? scanner_(text, 0, matches) : 0;
  if (at == text.size()) return true;
  thread_local std::string copy;
  text = with_stand_ins(text, copy);
  bool has_gap = false;
  while (at < text.size()) {
    const auto match = search(code_.get(), text, at);
    has_gap = has_gap || !match || match->start != at;
    if (!match) break;
    // An empty match counts unless it touches the one before.
    if (matches.empty() || match->end > matches.back().end) matches.push_back(*match);
    at = match->end > at ? match->end : at + read_utf8(text.substr(at)).size;
    if (scanner_) at = scanner_(text, at, matches);
  }
  if (scanner_) return !has_gap;  // No known pattern has empty matches.
  if (!matches.empty() && matches.back().end == text.size()) return false;
  if (const auto at_end = search(code_.get(), text, text.size())) matches.push_back(*at_end);
  return false;
}

void Pattern::append_replaced(std::string& out, std::string_view text, std::string_view replacement) const {
  thread_local std::vector<Match> matches;
  matches.clear();
  find_all(text, matches);
  std::size_t at = 0;
  for (const Match& match : matches) {
    out.append(text.substr(at, match.start - at)).append(replacement);
    at = match.end;
    limit_growth(out.size(), text.size());
  }
  out += text.substr(at);
}

}  // namespace inferometer::tokenizer
