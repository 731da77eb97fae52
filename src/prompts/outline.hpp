#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "model/request.hpp"
#include "prompts/ticket.hpp"

namespace inferometer::workload {

// A stretch of a prompt. After the same pieces, equal keys stand for the same tokens, as far as both go.
struct Piece {
  std::uint64_t key = 0;
  std::int64_t tokens = 0;
};
using Pieces = std::vector<Piece>;

// What a prediction needs of a request: its lengths, and what a prefix cache would find of it.
struct Outline {
  Request request;  // It has `prompt_tokens`, and may lack its prompt.
  Pieces pieces;    // They may stop short of the prompt's end or pass it. What they leave is like no other.
  std::uint64_t reply_key = 0;
};

// Of a prompt that is the same as another only if their numbers are.
inline Pieces own_pieces(const Ticket& ticket) { return {{ticket.number, ticket.lengths.input}}; }

std::uint64_t key_of(std::string_view text);

// For text that exists anyway, as a dataset's does. It is cut at fixed places, so that texts which start
// alike have pieces in common.
void add_pieces(Pieces& pieces, std::string_view text, const Tokenizer& tokenizer);
void add_pieces(Pieces& pieces, const Message& message, const Tokenizer& tokenizer);

std::int64_t tokens_in(const Pieces& pieces);
// Makes them add up to `tokens`, from the end.
void fit_pieces(Pieces& pieces, std::int64_t tokens);

// Of a request that has its prompt. Throws Error if it has media.
Outline outline_of(Request request, const Tokenizer& tokenizer);

}  // namespace inferometer::workload
