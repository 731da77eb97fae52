#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/record.hpp"
#include "engine/prepared.hpp"
#include "inferometer/tokenizer.hpp"

namespace inferometer::engine {

// Joins a request and its reply into the record: counts tokens, if there is a tokenizer, and blanks secrets.
Record complete_record(Landed landed, const std::optional<Tokenizer>& tokenizer,
                       std::span<const std::string> secrets);

}  // namespace inferometer::engine
