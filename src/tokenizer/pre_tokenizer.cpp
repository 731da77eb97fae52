#include "tokenizer/pre_tokenizer.hpp"

#include <array>
#include <utility>

#include "tokenizer/byte_level.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

// What becomes of a delimiter.
enum class Behavior : std::uint8_t { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Behavior behavior_named(std::string_view name) {
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  refuse_unknown("split behavior", name);
}

bool joins(Behavior behavior, bool after_delimiter, bool delimiter) {
  if (behavior == Behavior::merged_with_previous) return delimiter && !after_delimiter;
  if (behavior == Behavior::merged_with_next) return after_delimiter && !delimiter;
  return behavior == Behavior::contiguous && delimiter == after_delimiter;
}

// Turns `pieces.matches` into `pieces.extents`. With `invert`, the delimiters are what lies between matches.
void cut(Pieces& pieces, Behavior behavior, bool invert = false) {
  Match open{0, 0};
  bool after_delimiter = false;
  const auto close = [&] {
    const bool removed = behavior == Behavior::removed && after_delimiter;
    if (open.end > open.start && !removed) pieces.extents.push_back(open);
  };
  const auto extend_to = [&](std::size_t end, bool delimiter) {
    if (!joins(behavior, after_delimiter, delimiter)) {
      close();
      open.start = open.end;
    }
    open.end = static_cast<std::uint32_t>(end);
    after_delimiter = delimiter;
  };
  for (const Match& match : pieces.matches) {
    if (match.start > open.end) extend_to(match.start, invert);
    extend_to(match.end, !invert);
  }
  if (open.end < pieces.text.size()) extend_to(pieces.text.size(), invert);
  close();
}

void keep_whole(Pieces& pieces) { pieces.extents.emplace_back(0, pieces.text.size()); }

PreTokenizer::Step at_pattern(Pattern pattern, Behavior behavior, bool invert = false) {
  const bool keeps_matches = behavior == Behavior::isolated || (behavior == Behavior::removed && invert);
  return [pattern = std::move(pattern), behavior, invert, keeps_matches](Pieces& pieces, bool) {
    if (pattern.find_all(pieces.text, pieces.matches) && keeps_matches)
      pieces.extents.swap(pieces.matches);
    else
      cut(pieces, behavior, invert);
  };
}

// A test of characters that keeps its answers for ASCII.
class CharacterSet {
 public:
  explicit CharacterSet(bool (*test)(char32_t)) : test_{test} {
    for (char32_t code = 0; code < 0x80; ++code) is_outside_[code] = !test(code);
  }

  void find_all(std::string_view text, std::vector<Match>& matches) const {
    for (std::size_t at = 0; at < text.size();) {
      if (is_outside_[static_cast<unsigned char>(text[at])]) {
        ++at;
        continue;
      }
      const Utf8Character character = read_utf8(text.substr(at));
      if (character.size == 1 || test_(character.code)) matches.emplace_back(at, at + character.size);
      at += character.size;
    }
  }

 private:
  bool (*test_)(char32_t);
  std::array<bool, 256> is_outside_{};
};

PreTokenizer::Step at_characters(bool (*is_delimiter)(char32_t), Behavior behavior) {
  return [delimiters = CharacterSet{is_delimiter}, behavior](Pieces& pieces, bool) {
    delimiters.find_all(pieces.text, pieces.matches);
    cut(pieces, behavior);
  };
}

bool is_number(char32_t code) {
  // Asking for the kind first saves most of the searches.
  const unicode::Kind kind = unicode::traits_of(code).kind;
  return (kind == unicode::Kind::number_or_space || kind == unicode::Kind::control) &&
         unicode::numbers.contains(code);
}

bool is_punctuation(char32_t code) { return unicode::punctuation.contains(code); }
bool is_word_character(char32_t code) { return unicode::word_characters.contains(code); }

PreTokenizer::Step read_byte_level(const Json& step) {
  PreTokenizer::Step split = step.flag("use_regex", true)
                                 ? at_pattern(Pattern::regex(gpt2_pattern), Behavior::isolated)
                                 : [](Pieces& pieces, bool) { keep_whole(pieces); };
  if (!step.flag("add_prefix_space", true)) return split;
  return [split](Pieces& pieces, bool first) {
    if (!pieces.text.starts_with(' ')) pieces.text = pieces.rewritten.assign(" ").append(pieces.text);
    split(pieces, first);
  };
}

void spell_bytes(Pieces& pieces, bool /*first*/) {
  append_spelling(pieces.rewritten, pieces.text);
  pieces.text = pieces.rewritten;
  keep_whole(pieces);
}

PreTokenizer::Step read_metaspace(const Json& step) {
  const std::string mark{step["replacement"].character()};
  return [mark, space = Pattern::literal(" "), marks = Pattern::literal(mark), prepend = read_prepend(step),
          split = step.flag("split", true)](Pieces& pieces, bool first) {
    const bool wants_mark = prepend == Prepend::always || (prepend == Prepend::first && first);
    if (wants_mark && !pieces.text.starts_with(' ') && !pieces.text.starts_with(mark))
      pieces.rewritten = mark;
    space.append_replaced(pieces.rewritten, pieces.text, mark);
    pieces.text = pieces.rewritten;
    if (split) marks.find_all(pieces.text, pieces.matches);
    cut(pieces, Behavior::merged_with_next);
  };
}

std::vector<PreTokenizer::Step> read_steps(std::string_view type, const Json& step) {
  const PreTokenizer::Step at_spaces = at_characters(is_white_space, Behavior::removed);
  if (type == "ByteLevel") return {read_byte_level(step), spell_bytes};
  if (type == "Metaspace") return {read_metaspace(step)};
  if (type == "WhitespaceSplit") return {at_spaces};
  if (type == "Whitespace") return {at_spaces, at_characters(is_word_character, Behavior::contiguous)};
  if (type == "BertPreTokenizer") return {at_spaces, at_characters(is_punctuation, Behavior::isolated)};
  if (type == "Punctuation")
    return {at_characters(is_punctuation, behavior_named(step.text_or("behavior", "Isolated")))};
  if (type == "Digits")
    return {at_characters(is_number,
                          step.flag("individual_digits", false) ? Behavior::isolated : Behavior::contiguous)};
  if (type == "CharDelimiterSplit")
    return {at_pattern(Pattern::literal(step["delimiter"].character()), Behavior::removed)};
  if (type == "Split")
    return {at_pattern(Pattern::read(step["pattern"]), behavior_named(step["behavior"].text()),
                       step.flag("invert", false))};
  refuse_unknown("pre-tokenizer", type);
}

}  // namespace

Prepend read_prepend(const Json& metaspace) {
  const std::string_view scheme = metaspace.text_or("prepend_scheme", "always");
  if (scheme == "never" || !metaspace.flag("add_prefix_space", true)) return Prepend::never;
  if (scheme == "first") return Prepend::first;
  if (scheme == "always") return Prepend::always;
  refuse_unknown("prepend_scheme", scheme);
}

PreTokenizer::PreTokenizer(const Json& root) {
  bool only_spells = false;
  each_step(root, "pre_tokenizer", "pretokenizers", [&](std::string_view type, const Json& step) {
    for (PreTokenizer::Step& part : read_steps(type, step)) steps.push_back(std::move(part));
    needs_spelling = type == "ByteLevel";
    only_spells = needs_spelling && !step.flag("use_regex", true) && !step.flag("add_prefix_space", true);
  });
  if (needs_spelling) steps.pop_back();
  if (only_spells) steps.pop_back();
}

}  // namespace inferometer::tokenizer
