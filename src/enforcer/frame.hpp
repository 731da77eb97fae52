#pragma once

#include <compare>
#include <cstdint>

#include "enforcer/byte_machine.hpp"
#include "enforcer/grammar.hpp"
#include "enforcer/spelling.hpp"

namespace inferometer::enforcer {

// A position within one node of the grammar.
struct Frame {
  std::uint32_t node = 0;
  std::uint32_t at = 0;          // The automaton's state, the items begun, the member, or a list of keys.
  std::uint32_t count = 0;       // The characters of a text; elsewhere, the run of whitespace.
  std::uint32_t detail = 0;      // The code of a text's unfinished character; or the number of a `Tally`.
  std::uint32_t phase = 0;       // The form of that character and what is left of it; elsewhere a `Phase`.
  std::uint32_t parents = none;  // The level to go on in when this node ends.

  auto operator<=>(const Frame&) const = default;
  std::uint64_t hash() const {
    const std::uint64_t place = std::uint64_t{node} << 32U | at;
    const std::uint64_t progress = std::uint64_t{count} << 32U | detail;
    return (place * 0xBF58476D1CE4E5B9 + progress) * 0x94D049BB133111EB +
           (std::uint64_t{phase} << 32U | parents);
  }
};

// Reads a frame of a text node. A string's opening quote is read before its frame begins.
class TextFrame {
 public:
  TextFrame(const Grammar& grammar, const Frame& frame)
      : frame_{frame}, node_{grammar.nodes[frame.node]}, lexeme_{grammar.lexemes[node_.lexeme]} {}

  bool quoted() const { return lexeme_.quoted; }
  bool is_complete() const;
  // With one more byte of the text itself, if some way to finish remains.
  std::optional<Frame> after(std::uint8_t byte) const;
  std::uint32_t bytes_to_finish() const;
  // Adds at least each byte for which `after` gives a frame.
  void add_next_bytes(Bytes& bytes) const;
  Bytes alike_bytes() const;
  PlainRun plain_run() const;

 private:
  Spelling spelling() const;
  bool can_take(const Edge& edge) const;
  Frame taking(const Edge& edge, Spelling rest) const;
  std::uint32_t bytes_from(std::uint32_t state, std::uint32_t count) const;
  std::uint32_t bytes_after(Spelling part) const;

  const Frame& frame_;
  const Node& node_;
  const Lexeme& lexeme_;
};

}  // namespace inferometer::enforcer
