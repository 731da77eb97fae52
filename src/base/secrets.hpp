#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer {

// Blanks out each secret, as a server may quote the key that it refuses. One of under six characters is
// blanked only as a whole word, and one of under four only after "Bearer", so that other text stays legible.
// From eight characters up, so are its words, and what a cut at either end of the text has left of it.
void redact(std::string& text, std::span<const std::string> secrets);

// Those that occur in `json`. A prompt is not searched for the others, which could be ordinary words of it.
std::vector<std::string> secrets_in(std::string_view json, std::span<const std::string> secrets);

}  // namespace inferometer
