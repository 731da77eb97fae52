#pragma once

#include <span>
#include <string>

namespace inferometer {

// Blanks out each secret, as a server may quote the key that it refuses. One of under six characters is a
// placeholder such as "EMPTY", and replacing it would only garble the text.
void redact(std::string& text, std::span<const std::string> secrets);

}  // namespace inferometer
