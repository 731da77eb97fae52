#include "prompts/text/corpus.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "input/bytes.hpp"
#include "prompts/lengths.hpp"

namespace inferometer::embedded {
std::string_view corpus();
}

namespace inferometer::workload {
namespace {

constexpr std::size_t max_corpus_bytes = std::size_t{256} << 20U;
constexpr std::size_t sample_bytes = std::size_t{64} << 10U;
constexpr double max_bytes_per_token = 100;
// A longer run without a space, as in Chinese, is cut between characters.
constexpr std::size_t max_word_bytes = 32;
// How far back added text can change the tokens.
constexpr std::size_t context_bytes = 48;

bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

std::string read_whole(const std::string& path) {
  if (std::optional<std::string> text = input::read_text(path, max_corpus_bytes)) return std::move(*text);
  throw Error{Diagnostic{
      .file = path, .problem = "the corpus is larger than the limit of 256 MiB", .hint = "use a part of it"}};
}

void check_is_text(std::string_view text, const std::string& path) {
  for (std::uint64_t line = 1; !text.empty();) {
    const Utf8Character character = read_utf8(text);
    if (!character.valid || character.code == 0)
      throw Error{Diagnostic{path, line, "the corpus is not UTF-8 text", "save it as UTF-8"}};
    if (character.code == '\n') ++line;
    text.remove_prefix(character.size);
  }
}

}  // namespace

std::string read_corpus(const std::string& path) {
  if (path.empty()) return std::string{embedded::corpus()};
  std::string text = read_whole(path);
  std::size_t size = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[size++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(size);
  check_is_text(text, path);
  return text;
}

Corpus::Corpus(std::string_view text, Tokenizer tokenizer, const std::string& file)
    : text_{trim(text)}, tokenizer_{std::move(tokenizer)} {
  if (std::ranges::all_of(text_, is_space))
    throw Error{Diagnostic{.file = file, .problem = "the corpus has no text"}};
  text_ += "\n\n";
  std::string sample;
  append(0, std::clamp<std::size_t>(text_.size(), 1024, sample_bytes), sample);
  const std::size_t tokens = std::max<std::size_t>(tokenizer_.count(sample, SpecialTokens::omit), 1);
  bytes_per_token_ = static_cast<double>(sample.size()) / static_cast<double>(tokens);
  if (bytes_per_token_ > max_bytes_per_token) {
    throw Error{Diagnostic{.file = file,
                           .problem = "the tokenizer finds next to no tokens in the corpus",
                           .hint = "use a text in a language that the model knows"}};
  }
}

// Whether a slice may end here: after a whole character that is not white space.
bool Corpus::ends_character(std::size_t offset) const {
  return !is_utf8_continuation(at(offset)) && !is_space(at(offset - 1));
}

// The first end of a word at or after `offset`, which is not 0.
std::size_t Corpus::word_end(std::size_t offset) const {
  while (!ends_character(offset)) ++offset;
  for (std::size_t end = offset; end < offset + max_word_bytes; ++end) {
    if (is_space(at(end))) return end;
  }
  return offset;
}

void Corpus::append(std::size_t from, std::size_t to, std::string& text) const {
  while (from < to) {
    const std::string_view piece = std::string_view{text_}.substr(from % text_.size(), to - from);
    text += piece;
    from += piece.size();
  }
}

// Pieces get smaller as the count gets nearer, so the text is encoded about once.
std::string Corpus::slice_after(std::string start, std::int64_t tokens, Rng rng) const {
  std::size_t end = word_end(1 + rng.below(text_.size()));
  while (is_space(at(end))) ++end;
  std::string text = std::move(start);
  std::string_view joint = " ";
  const auto take_if_it_fits = [&](std::size_t to) {
    const std::size_t size = text.size();
    std::size_t context = size - std::min(size, context_bytes);
    while (is_utf8_continuation(text[context])) --context;
    const auto count = [&] { return count_tokens(tokenizer_, std::string_view{text}.substr(context)); };
    const std::int64_t before = count();
    append(end, to, text.append(joint));
    const std::int64_t added = count() - before;
    if (added > tokens) {
      text.resize(size);
      return false;
    }
    tokens -= added;
    end = to;
    joint = {};
    return true;
  };

  for (double share = 0.9; tokens > 0;) {
    const auto step = static_cast<std::size_t>(share * bytes_per_token_ * static_cast<double>(tokens));
    std::size_t to = word_end(end + 1 + step);
    if (take_if_it_fits(to)) continue;
    share /= 2;
    if (step > 0) continue;
    // Not even one more word fits, so it is cut.
    for (--to; to > end; --to) {
      if (ends_character(to) && take_if_it_fits(to)) break;
    }
    break;
  }
  return text;
}

}  // namespace inferometer::workload
