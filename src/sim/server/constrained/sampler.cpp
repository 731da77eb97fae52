#include "sim/server/constrained/sampler.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.hpp"
#include "net/platform.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t max_words = 4000;
constexpr std::size_t max_free_tokens = 4096;
constexpr std::size_t max_shortened_tokens = 128, max_trials = 800;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char c) { return is_lower(c) || (c >= 'A' && c <= 'Z'); }

bool has_bit(const std::vector<std::uint32_t>& mask, TokenId id) {
  return (mask[id / 32] >> id % 32 & 1U) != 0;
}

std::uint64_t count_bits(const std::vector<std::uint32_t>& mask) {
  std::uint64_t count = 0;
  for (const std::uint32_t bits : mask) count += static_cast<unsigned>(std::popcount(bits));
  return count;
}

std::vector<std::string> bytes_of(const Tokenizer& tokenizer) {
  std::vector<std::string> bytes(tokenizer.vocabulary_size());
  for (TokenId id = 0; id < bytes.size(); ++id) {
    if (!tokenizer.is_special(id)) bytes[id] = tokenizer.token_bytes(id);
  }
  return bytes;
}

// The chance of a character, against the others that are allowed. 0 leaves it as a last resort.
std::uint64_t weight_after(std::string_view text, char next) {
  // Many parsers refuse a number that overflows, so exponents and long runs of digits are avoided.
  const std::size_t digits = text.size() - (text.find_last_not_of("0123456789") + 1);
  if (is_digit(next)) return digits < 6 ? 6 : 0;
  if (digits > 0 && (next == 'e' || next == 'E')) return 0;
  if (is_letter(next)) return is_lower(next) ? 30 : 10;
  if (next == '"' || next == ',') return 80;
  if (next == '[' || next == '{' || next == '.') return 25;
  return next == ']' || next == '}' || next == '-' || next == ' ' ? 5 : 1;
}

}  // namespace

// The enforcer limits the work of each call, but under a very ambiguous grammar thousands come near the
// limit.
class Sampler::Patience {
 public:
  void check() const {
    if (net::thread_cpu_time() > end_)
      throw Error{
          "writing one reply takes over 2 s of CPU time; make the constraint smaller or less ambiguous"};
  }

 private:
  Duration end_ = net::thread_cpu_time() + std::chrono::seconds{2};
};

// One output, as far as it goes when nothing hurries it.
class Sampler::Walk {
 public:
  Walk(const Sampler& sampler, const Matcher& start, Rng rng)
      : sampler_{sampler}, places_{start}, rng_{rng}, mask_(sampler.index_.mask_words()) {}

  std::size_t size() const { return tokens_.size(); }

  // False when it chooses to end, or must.
  bool step() {
    Matcher matcher = places_.back();
    const bool has_just_opened =
        text_.empty() || std::string_view{"\"[{:"}.find(text_.back()) != std::string::npos;
    const bool closing =
        static_cast<int>(rng_.below(100)) < (has_just_opened ? 3 : 25) + 15 * std::clamp(depth_ - 3, 0, 4);
    if (closing && matcher.may_end()) return false;
    matcher.fill_mask(mask_);
    std::optional<TokenId> token = closing ? nearer_the_end() : word();
    if (!token) token = by_first_character();
    if (!token && !text_.empty() && matcher.may_end() && rng_.below(4) == 0) return false;
    if (!token) token = any();
    if (!token || !matcher.accept(*token)) return false;
    places_.push_back(std::move(matcher));
    tokens_.push_back(*token);
    for (const char byte : sampler_.bytes_[*token]) {
      text_ += byte;
      if (byte == '[' || byte == '{') ++depth_;
      if (byte == ']' || byte == '}') --depth_;
    }
    return true;
  }

  // The first `kept` tokens, and the shortest finish from there.
  std::optional<std::vector<TokenId>> finished_after(std::size_t kept) const {
    auto tokens = places_[kept].shortest_finish();
    if (tokens) {
      tokens->insert(tokens->begin(), tokens_.begin(), tokens_.begin() + static_cast<std::ptrdiff_t>(kept));
    }
    return tokens;
  }

 private:
  bool allows(TokenId id) const { return has_bit(mask_, id); }

  std::optional<TokenId> one_of(const std::vector<TokenId>& tokens) {
    if (tokens.empty()) return std::nullopt;
    return tokens[rng_.below(tokens.size())];
  }

  std::optional<TokenId> any() {
    const std::uint64_t count = count_bits(mask_);
    if (count == 0) return std::nullopt;
    std::uint64_t skipped = rng_.below(count);
    for (TokenId id = 0;; ++id) {
      if (allows(id) && skipped-- == 0) return id;
    }
  }

  // Where a word drawn blindly is allowed, the text is free. Now and then it gets any token, such as an
  // escape or part of a character.
  std::optional<TokenId> word() {
    const bool follows_word = !text_.empty() && is_letter(text_.back());
    const auto drawn = one_of(follows_word ? sampler_.later_words_ : sampler_.first_words_);
    if (!drawn || !allows(*drawn)) return std::nullopt;
    return rng_.below(50) == 0 ? any() : drawn;
  }

  std::optional<TokenId> nearer_the_end() {
    const std::size_t distance = places_.back().bytes_to_finish();
    std::vector<TokenId> nearer;
    for (const TokenId id : sampler_.characters_) {
      if (!allows(id)) continue;
      Matcher trial = places_.back();
      if (trial.accept(id) && trial.bytes_to_finish() < distance) nearer.push_back(id);
    }
    const auto character = one_of(nearer);
    return character ? std::optional{lengthened(*character)} : std::nullopt;
  }

  std::optional<TokenId> by_first_character() {
    std::optional<TokenId> chosen;
    std::uint64_t total = 0;
    for (const TokenId id : sampler_.characters_) {
      const std::uint64_t weight = allows(id) ? weight_after(text_, sampler_.bytes_[id].front()) : 0;
      total += weight;
      if (weight > 0 && rng_.below(total) < weight) chosen = id;
    }
    return chosen ? std::optional{lengthened(*chosen)} : std::nullopt;
  }

  // Mostly the longer of two, so that a key does not spend the limit letter by letter.
  TokenId lengthened(TokenId character) {
    std::vector<TokenId> allowed{character};
    for (const TokenId id :
         sampler_.letter_runs_[static_cast<unsigned char>(sampler_.bytes_[character][0])]) {
      if (allows(id)) allowed.push_back(id);
    }
    const TokenId a = *one_of(allowed);
    const TokenId b = *one_of(allowed);
    return sampler_.bytes_[a].size() >= sampler_.bytes_[b].size() ? a : b;
  }

  const Sampler& sampler_;
  std::vector<Matcher> places_;  // Before each token, and after the last.
  std::vector<TokenId> tokens_;
  std::string text_;
  int depth_ = 0;  // Roughly, as brackets in strings count too.
  Rng rng_;
  std::vector<std::uint32_t> mask_;
};

Sampler::Sampler(const Tokenizer& tokenizer) : bytes_{bytes_of(tokenizer)}, index_{bytes_, {}} {
  for (TokenId id = 0; id < bytes_.size(); ++id) {
    const std::string_view token = bytes_[id];
    if (token.size() == 1 && static_cast<unsigned char>(token[0]) >= ' ' && token != "\\")
      characters_.push_back(id);
    if (token.size() < 2) continue;
    if (std::ranges::all_of(token, is_letter))
      letter_runs_[static_cast<unsigned char>(token[0])].push_back(id);
    const std::string_view word = token.substr(token[0] == ' ' ? 1 : 0);
    std::vector<TokenId>& words = token[0] == ' ' ? later_words_ : first_words_;
    if (word.size() >= 4 && words.size() < max_words && std::ranges::all_of(word, is_lower))
      words.push_back(id);
  }
}

std::optional<std::vector<TokenId>> Sampler::sample(const Matcher& start, std::size_t limit, Rng rng) const {
  const auto fits = [limit](const auto& tokens) { return tokens && tokens->size() <= limit; };
  const Patience patience;
  if (start.bytes_to_finish() > limit) {
    if (auto shortest = start.shortest_finish(); shortest && !fits(shortest)) {
      if (shortest->size() <= std::min(2 * limit + 16, max_shortened_tokens))
        shorten(start, limit, *shortest, patience);
      return shortest;
    }
  }
  Walk walk{*this, start, rng};
  // A recursive schema need not come to an end by itself.
  const std::size_t free_tokens = std::min({limit, 256 + 8 * start.bytes_to_finish(), max_free_tokens});
  while (walk.size() < free_tokens && walk.step()) patience.check();
  if (auto whole = walk.finished_after(walk.size()); fits(whole)) return whole;

  // Keeps as much of the walk as leaves room to finish.
  auto best = walk.finished_after(0);
  for (std::size_t kept = 0, too_many = walk.size(); kept + 1 < too_many;) {
    patience.check();
    const std::size_t middle = std::midpoint(kept, too_many);
    auto tokens = walk.finished_after(middle);
    if (fits(tokens)) {
      best = std::move(tokens);
      kept = middle;
    } else {
      too_many = middle;
    }
  }
  return best;
}

// The fewest bytes need not be the fewest tokens: one choice may be "xq" and another "information".
void Sampler::shorten(Matcher matcher, std::size_t limit, std::vector<TokenId>& tokens,
                      const Patience& patience) const {
  std::vector<std::uint32_t> mask(index_.mask_words());
  std::size_t trials = 0;
  for (std::size_t at = 0; at < limit && tokens.size() > limit && trials < max_trials; ++at) {
    matcher.fill_mask(mask);
    const bool is_free_text = count_bits(mask) > max_trials / 4;
    for (TokenId id = 0; id < bytes_.size() && !is_free_text; ++id) {
      if (!has_bit(mask, id)) continue;
      ++trials;
      patience.check();
      Matcher trial = matcher;
      const auto rest = trial.accept(id) ? trial.shortest_finish() : std::nullopt;
      if (!rest || at + 1 + rest->size() >= tokens.size()) continue;
      tokens.resize(at);
      tokens.push_back(id);
      tokens.insert(tokens.end(), rest->begin(), rest->end());
    }
    if (!matcher.accept(tokens[at])) return;
  }
}

}  // namespace inferometer::sim
