#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "enforcer/limits.hpp"

namespace inferometer::enforcer {

struct Grammar;

using Bytes = std::bitset<256>;

// What is known of the text that may come next, without trying it. See `plain_characters`.
struct PlainRun {
  std::uint32_t length = 0;  // Any this many plain characters can follow.
  bool exact = false;        // And never more.
  bool in_string = false;    // However the output is read, it is between two characters of a JSON string.
};

// Reads an output byte by byte. The masker remembers each answer, so it asks only once.
class ByteMachine {
 public:
  // A position. The numbers are small, and masks are shared only where equal positions get equal numbers.
  using Level = std::uint32_t;

  virtual ~ByteMachine() = default;

  virtual Level start() = 0;
  // `none` if the byte is not allowed. There are no dead ends.
  virtual Level after(Level level, std::uint8_t byte) = 0;
  virtual bool may_end(Level level) const = 0;
  // Some byte always makes this less, until the output may end.
  virtual std::uint32_t bytes_to_finish(Level level) = 0;
  // Perhaps with some that are not allowed.
  virtual Bytes next_bytes(Level level) const = 0;

  // These four only save work.
  virtual PlainRun plain_run(Level /*level*/) { return {}; }
  // Some of the bytes that lead to the same level as the byte one less.
  virtual Bytes alike_bytes(Level /*level*/) const { return {}; }
  // One that comes round more often, and allows the same, except that it may allow more that has a quote.
  virtual Level looser(Level level) { return level; }
  // The level that stands for one of `other`, which has the same grammar; `none` if it must be read again.
  virtual Level copy_level(const ByteMachine& /*other*/, Level /*level*/) { return none; }

  virtual std::size_t bytes_used() const = 0;
  virtual std::size_t steps_taken() const = 0;
};

// The grammar must outlive it.
std::unique_ptr<ByteMachine> make_machine(const Grammar& grammar);

}  // namespace inferometer::enforcer
