#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "enforcer/grammar.hpp"
#include "enforcer/vocabulary.hpp"

// The saved forms. Each is a line that names its kind, a version, its content and a checksum, with numbers
// in little-endian order. Loading trusts none of it, and throws Error.
namespace inferometer::enforcer {

std::uint64_t checksum(std::string_view bytes);

std::string save_vocabulary(const Vocabulary& vocabulary);
std::pair<std::vector<std::string>, std::vector<TokenId>> load_vocabulary(std::string_view saved);

std::string save_grammar(const Grammar& grammar);
Grammar load_grammar(std::string_view saved);

struct Position {
  std::uint64_t vocabulary = 0, grammar = 0;  // Their checksums.
  std::vector<TokenId> tokens;
};

std::string save_position(const Position& position);
Position load_position(std::string_view saved);

}  // namespace inferometer::enforcer
