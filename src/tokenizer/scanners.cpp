// The split patterns of common models, worked out for 64 bytes at once. A class of characters is a number
// with a bit for each byte, so `bits << 1` is the bytes that follow. A window opens where a piece starts, and
// the patterns never look back, so nothing is carried from one window to the next.

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "tokenizer/lanes.hpp"
#include "tokenizer/pattern.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

using Bits = std::uint64_t;
constexpr std::size_t window_size = 64;

constexpr Bits bit(std::size_t at) { return at < window_size ? Bits{1} << at : 0; }
constexpr std::size_t lowest(Bits bits) { return static_cast<std::size_t>(std::countr_zero(bits)); }
constexpr Bits run_starts(Bits bits) { return bits & ~(bits << 1U); }

// For each seed, the first byte from there on that is not in `run`.
constexpr Bits after_run(Bits seeds, Bits run) { return (run + seeds) & ~run; }

// The bytes of `run` from each seed to its end.
constexpr Bits rest_of_run(Bits seeds, Bits run) { return (((run + (seeds & run)) ^ run) | seeds) & run; }

// Every byte of a character has the character's bit. Past the end of the text, none is set.
struct Window {
  [[gnu::always_inline]] explicit Window(std::string_view rest) : text{rest} {
    std::array<ByteLanes, 4> lanes{};
    if (text.size() >= window_size)
      lanes = load<decltype(lanes)>(text.data());
    else
      text.copy(reinterpret_cast<char*>(lanes.data()), window_size);
    const auto where = [&](auto test) __attribute__((always_inline)) {
      return bits_of(test(lanes[0])) | bits_of(test(lanes[1])) << 16U | bits_of(test(lanes[2])) << 32U |
             bits_of(test(lanes[3])) << 48U;
    };
    ascii_letters = where([](ByteLanes c) { return ((c | 0x20) >= 'a') & ((c | 0x20) <= 'z'); });
    capitals = where([](ByteLanes c) { return (c >= 'A') & (c <= 'Z'); });
    digits = where([](ByteLanes c) { return (c >= '0') & (c <= '9'); });
    spaces = where([](ByteLanes c) { return c == ' '; });
    white = spaces | where([](ByteLanes c) { return (c >= '\t') & (c <= '\r'); });
    breaks = where([](ByteLanes c) { return (c == '\r') | (c == '\n'); });
    apostrophes = where([](ByteLanes c) { return c == '\''; });
    slashes = where([](ByteLanes c) { return c == '/'; });
    wide = where([](ByteLanes c) { return c; });
    const Bits present = bit(text.size()) - 1;
    controls = where([](ByteLanes c) { return (c < ' ') | (c == 0x7F); }) & ~wide & ~white & present;
    letters = ascii_letters;
    if (wide != 0) {
      continuations = where([](ByteLanes c) { return c < -64; });
      const auto leads = leads_by_kind(text, wide & ~continuations);
      const auto all = [&](unicode::Kind kind) {
        const Bits first = leads[static_cast<std::size_t>(kind)];
        return first | rest_of_run(first << 1U, continuations);
      };
      capitals |= all(unicode::Kind::upper);
      caseless = all(unicode::Kind::caseless);
      letters |= capitals | caseless | all(unicode::Kind::lower);
      marks = all(unicode::Kind::mark);
      controls |= all(unicode::Kind::control);
      undecided = all(unicode::Kind::number_or_space);
    }
    others = present & ~(letters | digits | white | undecided);
  }

  static std::array<Bits, 8> leads_by_kind(std::string_view text, Bits leads) {
    std::array<Bits, 8> found{};
    for (; leads != 0; leads &= leads - 1) {
      const char32_t code = unicode::read_valid(&text[lowest(leads)]).code;
      found[static_cast<std::size_t>(unicode::traits_of(code).kind)] |= leads & -leads;
    }
    return found;
  }

  void take_marks_for_letters() {
    letters |= marks;
    others &= ~marks;
  }

  std::string_view text;
  Bits letters, ascii_letters, capitals, caseless = 0;
  Bits digits;
  Bits white, spaces, breaks;
  Bits others, apostrophes, slashes, controls, marks = 0;
  Bits wide, continuations = 0;
  Bits undecided = 0;  // From the first of these on, only the regex engine can tell where pieces start.
};

enum class Case : std::uint8_t { lower, any };

// Of 's, 't, 're, 've, 'm, 'll or 'd; 0 if the apostrophe that `text` starts with starts none.
std::size_t contraction_size(std::string_view text, Case allowed) {
  const auto letter = [&](std::size_t at) {
    return at < text.size() ? load<std::uint8_t>(&text[at]) | (allowed == Case::any ? 0x20U : 0U) : 0U;
  };
  const unsigned first = letter(1);
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
  if (((first == 'r' || first == 'v') && letter(2) == 'e') || (first == 'l' && letter(2) == 'l')) return 3;
  return allowed == Case::any && text.starts_with("'\u017F") ? 3 : 0;  // The long s is an s.
}

// A contraction is a piece where one starts anyway.
inline Bits with_contractions(const Window& window, Bits starts, Case allowed) {
  for (Bits left = window.apostrophes & starts; left != 0; left &= left - 1) {
    const std::size_t at = lowest(left);
    if (const std::size_t size = contraction_size(window.text.substr(at), allowed); size > 0)
      starts = (starts & ~bit(at + 1)) | bit(at + size);
  }
  return starts;
}

// A contraction belongs to the word before it, and a word takes only one.
inline Bits with_joined_contractions(const Window& window, Bits starts) {
  for (Bits left = window.apostrophes & window.letters << 1U; left != 0; left &= left - 1) {
    const std::size_t at = lowest(left);
    if (const std::size_t size = contraction_size(window.text.substr(at), Case::any); size > 0) {
      starts = (starts & ~(bit(at + size) - bit(at))) | bit(at + size);
      left &= ~bit(at + size);
    }
  }
  return starts;
}

inline Bits visible(const Window& window) { return window.letters | window.digits | window.others; }

// \s+(?!\S) leaves the last character of white space to what follows.
inline Bits before_visible(const Window& window) { return visible(window) >> 1U; }

inline Bits gpt2(Window& window) {
  const Bits runs = run_starts(window.letters) | run_starts(window.digits) | run_starts(window.others);
  const Bits white = run_starts(window.white) | (window.white & before_visible(window));
  return with_contractions(window, (runs & ~(window.spaces << 1U)) | white, Case::lower);
}

inline Bits gpt2_in_ascii(Window& window) {
  window.undecided = window.wide;
  return gpt2(window);
}

// What the patterns since GPT-4's have in common.
struct Starts {
  // Punctuation takes the bytes of `tail` that follow it.
  [[gnu::always_inline]] Starts(const Window& window, Bits tail) {
    const Bits taken = rest_of_run(window.others << 1U & window.breaks, tail);
    const Bits blanks = window.white & ~window.breaks;
    others = run_starts(window.others & ~taken) & ~(window.spaces << 1U);
    words = run_starts(window.letters) & ~(blanks << 1U);
    white = run_starts(window.white & ~taken) | (blanks & before_visible(window));
    // \s*[\r\n]+ reaches to the last line break of its run, and the run may go on beyond the window.
    for (Bits left = blanks & window.breaks << 1U; left != 0; left &= left - 1) {
      const Bits end = after_run(left & -left, blanks);
      if ((end & (visible(window) | bit(window.text.size()))) != 0) white |= left & -left;
    }
  }

  // With one character of punctuation leading the word after it.
  Bits with_led_words(const Window& window) const {
    return others | white | (words & ~after_run(others << 1U, window.continuations));
  }

  Bits words, others, white;
};

template <int Digits>
Bits number_starts(Bits digits) {
  static_assert(Digits == 1 || Digits == 3);
  if (Digits == 1) return digits;
  const Bits after_two = digits & digits << 1U & digits << 2U;
  Bits starts = 0;
  for (Bits next = run_starts(digits); next != 0; next = next << 3U & after_two) starts |= next;
  return starts;
}

template <int Digits>
inline Bits words_of_any_case(Window& window) {
  const Bits starts = Starts{window, window.breaks}.with_led_words(window);
  return with_contractions(window, starts | number_starts<Digits>(window.digits), Case::any);
}

inline Bits words_with_marks(Window& window) {
  window.take_marks_for_letters();
  return words_of_any_case<1>(window);
}

template <int Digits>
inline Bits words_cut_at_capitals(Window& window) {
  // A mark is both a letter and not, and a caseless letter both a capital and not.
  window.undecided |= window.marks | (window.capitals & window.caseless << 1U);
  const Bits small = window.letters & ~window.capitals;
  return Starts{window, window.breaks | window.slashes}.with_led_words(window) |
         (window.capitals & small << 1U) | number_starts<Digits>(window.digits);
}

inline Bits words_with_contractions(Window& window) {
  return with_joined_contractions(window, words_cut_at_capitals<3>(window));
}

// Punctuation leads a word only if both are ASCII.
inline Bits words_led_in_ascii(Window& window) {
  window.take_marks_for_letters();
  window.undecided |= window.digits | window.controls;
  const Starts starts{window, window.breaks};
  const Bits led = (starts.others & ~window.wide) << 1U & window.ascii_letters;
  return starts.others | starts.white | (starts.words & ~led) | after_run(led, window.ascii_letters);
}

template <Bits (*FindStarts)(Window&)>
std::size_t scan(std::string_view text, std::size_t at, std::vector<Match>& matches) {
  constexpr std::size_t round = 16;
  std::array<Match, 4 * window_size> found;
  std::size_t count = 0;
  for (bool moved = true; moved && at < text.size();) {
    Window window{text.substr(at)};
    Bits ends = (FindStarts(window) | bit(window.text.size())) & ~Bits{1};
    ends &= (window.undecided & -window.undecided) - 1;
    moved = ends != 0;
    const std::size_t origin = std::exchange(at, at + std::bit_width(ends | 1U) - 1);
    // Most windows have fewer pieces than one round, so its branch can be predicted. What a round writes past
    // the last piece is not counted.
    Match* next = &found[count];
    count += static_cast<std::size_t>(std::popcount(ends));
    for (std::size_t start = origin; ends != 0; next += round) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < round; ++i, ends &= ends - 1) {
        const std::size_t end = origin + lowest(ends | bit(window_size - 1));
        next[i] = {std::exchange(start, end), end};
      }
    }
    if (count + window_size > found.size()) {
      matches.insert(matches.end(), found.data(), found.data() + count);
      count = 0;
    }
  }
  matches.insert(matches.end(), found.data(), found.data() + count);
  return at;
}

constexpr auto patterns = std::to_array<KnownPattern>({
    {gpt2_pattern, scan<gpt2>},
    {builtin_pattern, scan<gpt2_in_ascii>},
    // Llama 3
    {R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     scan<words_of_any_case<3>>},
    {qwen2_pattern, scan<words_of_any_case<1>>},
    // Qwen 3.5
    {R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|)"
     R"(\s*[\r\n]+|\s+(?!\S)|\s+)",
     scan<words_with_marks>},
    // DeepSeek V3, whose file has line breaks where the others have escapes.
    {R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|)"
     "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
     scan<words_led_in_ascii>},
    // gpt-oss
    {R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
     R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     scan<words_with_contractions>},
    // Mistral's Tekken
    {R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
     R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     scan<words_cut_at_capitals<1>>},
});

}  // namespace

std::span<const KnownPattern> known_patterns() { return patterns; }

}  // namespace inferometer::tokenizer
