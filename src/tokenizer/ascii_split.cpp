#include <array>
#include <cstdint>

#include "tokenizer/pattern.hpp"

namespace inferometer::tokenizer {
namespace {

using Kinds = unsigned;
constexpr Kinds lower = 1, upper = 2, digit = 4, space = 8, symbol = 16, control = 32, not_ascii = 64;
constexpr Kinds letter = lower | upper;

constexpr Kinds classify(std::size_t byte) {
  if (byte >= 0x80) return not_ascii;
  if (byte >= 'a' && byte <= 'z') return lower;
  if (byte >= 'A' && byte <= 'Z') return upper;
  if (byte >= '0' && byte <= '9') return digit;
  if (byte == ' ' || (byte >= '\t' && byte <= '\r')) return space;
  return byte < ' ' || byte == 0x7F ? control : symbol;
}

constexpr auto kinds = [] {
  std::array<std::uint8_t, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte)
    table[byte] = static_cast<std::uint8_t>(classify(byte));
  return table;
}();

bool is(std::string_view text, std::size_t at, Kinds wanted) {
  return at < text.size() && (kinds[static_cast<unsigned char>(text[at])] & wanted) != 0;
}

std::size_t skip(std::string_view text, std::size_t at, Kinds wanted) {
  while (is(text, at, wanted)) ++at;
  return at;
}

// The end of a run that starts at `at`; 0 if it is empty, or might go on beyond ASCII.
inline std::size_t run_end(std::string_view text, std::size_t at, Kinds wanted) {
  const std::size_t end = skip(text, at, wanted);
  return end == at || is(text, end, not_ascii) ? 0 : end;
}

std::size_t after_space(std::string_view text) { return text.front() == ' ' ? 1 : 0; }

std::size_t gpt2(std::string_view text) {
  const std::size_t start = after_space(text);
  if (is(text, start, letter)) return run_end(text, start, letter);
  if (is(text, start, digit)) return run_end(text, start, digit);
  return text.front() == '\'' ? 0 : run_end(text, start, symbol | control);
}

// Punctuation before a space, which the later patterns all leave as a piece of its own.
std::size_t closing_symbols(std::string_view text) {
  const std::size_t end = run_end(text, after_space(text), symbol);
  return end < text.size() && text[end] == ' ' ? end : 0;
}

std::size_t words_of_any_case(std::string_view text) {
  const std::size_t start = after_space(text);
  return is(text, start, letter) ? run_end(text, start, letter) : closing_symbols(text);
}

std::size_t words_cut_at_capitals(std::string_view text) {
  const std::size_t start = after_space(text);
  if (!is(text, start, letter)) return closing_symbols(text);
  const std::size_t end = run_end(text, skip(text, start, upper), lower);
  return end < text.size() && text[end] == '\'' ? 0 : end;
}

constexpr auto patterns = std::to_array<KnownPattern>({
    {gpt2_pattern, gpt2},
    {builtin_pattern, gpt2},
    // Llama 3
    {R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     words_of_any_case},
    {qwen2_pattern, words_of_any_case},
    // Qwen 3.5
    {R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|)"
     R"(\s*[\r\n]+|\s+(?!\S)|\s+)",
     words_of_any_case},
    // DeepSeek V3, whose file has line breaks where the others have escapes.
    {R"([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|)"
     "[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
     words_of_any_case},
    // gpt-oss
    {R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
     R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     words_cut_at_capitals},
    // Mistral's Tekken
    {R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
     R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
     R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
     words_cut_at_capitals},
});

}  // namespace

std::span<const KnownPattern> known_patterns() { return patterns; }

}  // namespace inferometer::tokenizer
