#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/request.hpp"
#include "inferometer/tokenizer.hpp"

// Where a salt goes in each shape of prompt.
namespace inferometer::workload {

// The first text that a server would put in the prompt, made if the message starts with media.
std::string& leading_text(Message& message);

// Adds an id for each two hexadecimal digits, after any BOS. Returns how many.
std::int64_t salt_ids(std::vector<TokenId>& ids, std::string_view digits, const Tokenizer& tokenizer);

}  // namespace inferometer::workload
