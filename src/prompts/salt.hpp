#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "prompts/passes.hpp"

// What keeps a request from finding others in the server's prefix cache, and where it goes.
namespace inferometer::workload {

// Each text is empty if the request gets none.
struct Salt {
  std::string front;                  // Ahead of the prompt.
  bool is_own = false;                // `front` is this request's alone, and not its stage's.
  std::string after_system;           // Ahead of what follows the system prompt, in a later pass.
  std::optional<Seed> value;          // Of the stage. Absent under `keep`.
  std::uint64_t scope = 0, pass = 0;  // As in Sharing.

  bool changes_prompt() const { return !front.empty() || !after_system.empty(); }
  std::uint64_t key() const;  // Equal for prompts that may start alike.
};

class Salter {
 public:
  // Sixteen hexadecimal digits and a line break, and the word boundary that some tokenizers start with.
  static constexpr std::int64_t max_own_tokens = 18;

  // Whether a stage's salt lengthens a prompt, or takes the place of its first words.
  enum class Fit : std::uint8_t { on_top, in_place };

  Salter(const Plan& plan, Tokenizer tokenizer);

  // For a session, the index is the session's number.
  Salt salt_for(const RequestId& id, Pass pass) const;
  std::int64_t tokens_of(const Salt& salt) const;
  // Also brings `prompt_tokens` up to date.
  void apply(Request& request, const Salt& salt, Fit fit) const;

 private:
  std::int64_t count(std::string_view text) const;
  std::int64_t insert(std::string& text, std::size_t at, const std::string& salt, Fit fit) const;

  Tokenizer tokenizer_;
  CachePlan cache_;
  bool warmup_primes_;
  std::optional<Seed> measured_seed_, warmup_seed_;  // Of requests' own salts.
};

// The first text that a server would put in the prompt, made if the message starts with media.
std::string& leading_text(Message& message);

// The first message after any system prompt, or the last if there is no other.
Message& first_after_system(std::vector<Message>& messages);

// Adds an id for each two hexadecimal digits, after any BOS. Returns how many.
std::int64_t salt_ids(std::vector<TokenId>& ids, std::string_view digits, const Tokenizer& tokenizer);

}  // namespace inferometer::workload
