#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

// Keeps a model's output within a JSON Schema, a regex, a list of choices or a grammar:
// docs/reference/libraries.md.
// What cannot be compiled or loaded throws std::runtime_error, naming the cause.
namespace inferometer {

namespace enforcer {
struct Grammar;
struct State;
struct Vocabulary;
}  // namespace enforcer

// A vocabulary, arranged for making masks. Build it once: copies share it, on any thread.
class TokenIndex {
 public:
  // `end_tokens` are allowed where the output may end. No other special token is ever allowed.
  // `vocabulary_size` is the width of the model's logits, where that is not the tokenizer's size.
  TokenIndex(const Tokenizer& tokenizer, std::vector<TokenId> end_tokens,
             std::optional<std::size_t> vocabulary_size = {});
  // From the bytes of each id. An empty token is never allowed.
  TokenIndex(std::vector<std::string> tokens, std::vector<TokenId> end_tokens);

  std::size_t vocabulary_size() const;
  std::size_t mask_words() const;

  std::string save() const;
  static TokenIndex load(std::string_view saved);

 private:
  friend class Matcher;
  std::shared_ptr<const enforcer::Vocabulary> vocabulary_;
};

struct JsonOptions {
  std::uint32_t max_whitespace = 12;   // The longest run outside strings.
  std::uint32_t max_array_length = 0;  // Where the schema has no `maxItems`; 0 for no limit.
  bool required_keys_first = false;    // In the order of `required`.
  // As the standard has it, `properties` neither rules out other keys nor implies `"type": "object"`.
  bool open_properties = false;
  std::string alphabet;  // What "any character" means; empty for all of Unicode.
};

// Compiled, and independent of any vocabulary. Copies share it, on any thread.
class Constraint {
 public:
  static Constraint json_schema(std::string_view schema, const JsonOptions& options = {});
  static Constraint any_json(const JsonOptions& options = {});
  // The pattern must match the whole output.
  static Constraint regex(std::string_view pattern, std::string_view alphabet = {});
  static Constraint choice(std::span<const std::string> choices);
  // Context-free: GBNF or xgrammar's EBNF, from the rule `root`; or without "::=", Lark, from `start`.
  static Constraint grammar(std::string_view text);

  std::string save() const;
  static Constraint load(std::string_view saved);

 private:
  friend class Matcher;
  explicit Constraint(enforcer::Grammar grammar);
  std::shared_ptr<const enforcer::Grammar> grammar_;
};

// A position in one output, for one thread at a time. A copy takes constant time and goes its own way, on
// any thread. Copies share the masks that they work out, so to serve many requests, copy an unused matcher.
class Matcher {
 public:
  Matcher(const TokenIndex& index, const Constraint& constraint);

  // Sets bit `id % 32` of word `id / 32` for each token that may come next, and clears the others.
  // `mask` must have at least `mask_words()` words. It may have more, for a model that pads its logits.
  // No bit is set if the vocabulary cannot spell what must come next.
  void fill_mask(std::span<std::uint32_t> mask) const;
  // Fills each matcher's mask, on at most `threads` threads; 0 suits the batch and the machine. The threads
  // are kept for later calls.
  static void fill_masks(std::span<const Matcher* const> matchers,
                         std::span<const std::span<std::uint32_t>> masks, std::size_t threads = 0);
  // If the token is not allowed, returns false and changes nothing.
  [[nodiscard]] bool accept(TokenId token);
  // Takes back the last `count` tokens, in time that grows only with `count`. Throws if there are fewer.
  void rollback(std::size_t count);
  bool may_end() const;
  // Whether an end token was accepted. Only end tokens may follow one.
  bool has_ended() const;
  // Accepted so far, end tokens included.
  std::size_t token_count() const;

  // What must come next, if JSON strings have no needless escapes. It may stop inside a character.
  std::string forced_bytes() const;
  // The tokens that `tokenizer`, the index's own, gives those bytes after the output so far, without any at
  // the end that later text could change. An engine may accept them without sampling.
  std::vector<TokenId> forced_tokens(const Tokenizer& tokenizer) const;

  // False if no tokens complete the output, leaving out the `barred` ones. True if a short search cannot
  // tell.
  bool may_finish(std::span<const TokenId> barred = {}) const;
  // The output can be completed in this many bytes.
  std::size_t bytes_to_finish() const;
  // Few tokens that complete it so, without an end token. Nothing if the vocabulary cannot spell them.
  // Throws if the search would take too long, or too much memory.
  std::optional<std::vector<TokenId>> shortest_finish() const;

  std::string save() const;
  // Refuses what was saved with another index or constraint.
  static Matcher load(const TokenIndex& index, const Constraint& constraint, std::string_view saved);

 private:
  struct Shared;
  struct History;
  struct Cache;
  class Session;

  Cache& find_place() const;
  void fill_from_place(std::span<std::uint32_t> mask) const;

  std::shared_ptr<Shared> shared_;
  std::shared_ptr<const History> history_;
  mutable std::shared_ptr<Cache> cache_, earlier_cache_;  // The latter is kept for rollbacks.
  mutable enforcer::State* state_ = nullptr;              // In `cache_`; null until it is looked for.
};

}  // namespace inferometer
