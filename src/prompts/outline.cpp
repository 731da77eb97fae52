#include "prompts/outline.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/error.hpp"
#include "base/random.hpp"
#include "prompts/lengths.hpp"

namespace inferometer::workload {

std::uint64_t key_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

void add_pieces(Pieces& pieces, std::string_view text, const Tokenizer& tokenizer) {
  constexpr std::size_t usual_bytes = 128;
  while (!text.empty()) {
    // Before a space where one is near, and never within a character.
    std::size_t size = std::min(usual_bytes, text.size());
    size = std::min({text.substr(0, 2 * usual_bytes).find(' ', size), 2 * usual_bytes, text.size()});
    while (size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80) ++size;
    pieces.push_back({key_of(text.substr(0, size)), count_tokens(tokenizer, text.substr(0, size))});
    text.remove_prefix(size);
  }
}

void add_pieces(Pieces& pieces, const Message& message, const Tokenizer& tokenizer) {
  pieces.push_back({key_of(message.role)});
  add_pieces(pieces, message.content, tokenizer);
  for (const ContentPart& part : message.parts) {
    if (part.media) throw Error{"cannot predict prompts with media", "a profile knows only of tokens"};
    add_pieces(pieces, part.data, tokenizer);
  }
  for (const JsonField& field : message.fields) add_pieces(pieces, field.json, tokenizer);
}

std::int64_t tokens_in(const Pieces& pieces) {
  std::int64_t tokens = 0;
  for (const Piece& piece : pieces) tokens += piece.tokens;
  return tokens;
}

void fit_pieces(Pieces& pieces, std::int64_t tokens) {
  for (Piece& piece : pieces) {
    piece.tokens = &piece == &pieces.back() ? tokens : std::min(piece.tokens, tokens);
    tokens -= piece.tokens;
  }
}

Outline outline_of(Request request, const Tokenizer& tokenizer) {
  Pieces pieces{{key_of(request.cache_salt)}};
  for (const JsonField& field : request.fields) {
    if (field.key == "tools") add_pieces(pieces, field.json, tokenizer);
  }
  add_pieces(pieces, request.prompt, tokenizer);
  for (const Message& message : request.messages) add_pieces(pieces, message, tokenizer);
  for (const std::uint32_t id : request.prompt_ids) pieces.push_back({id, 1});
  if (!request.prompt_tokens) request.prompt_tokens = tokens_in(pieces);
  return {std::move(request), std::move(pieces)};
}

}  // namespace inferometer::workload
