#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/record.hpp"

// Works out when a stream's tokens came, where the server gave only their total. The rules are in
// docs/explanation/measurement.md.
namespace inferometer {

// What a reply showed of its tokens, besides what its record keeps.
struct TokenClues {
  // For each chunk, how much text it has beyond one token's. Only the proportions count.
  std::vector<std::int64_t> surplus;
  std::optional<double> most_tokens;  // That its text can hold. Absent if that is gone.
  bool opens_with_role = false;       // The first blank chunk is known to be no token.
  bool hides_reasoning = false;       // It told of reasoning that it did not show.
  std::optional<Duration> opened;     // No token was made before this.
  std::optional<Duration> finished;   // Nor after this. Absent: the reply's end.
};

// Of one chunk's text, by its looks alone.
double most_tokens_in(std::string_view text);

// Sets each chunk's tokens and `paced_from`, and makes chunks of the blank ones that were tokens.
void place_tokens(Record& record, const TokenClues& clues);

// Moves `paced_from` past first chunks that came in a bunch, as their tokens were made before the first of
// them.
void skip_held_chunks(Record& record);

// Both, for a stored record that has no `paced_from`, whose chunks are only those with text.
void place_stored_tokens(Record& record);

// Gives a record with `even_chunks` the chunks that those stand for. Throws Error if they are too many.
Record with_every_chunk(Record record);

}  // namespace inferometer
