#include "inferometer/enforcer.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "enforcer/grammar.hpp"
#include "enforcer/masker.hpp"
#include "enforcer/regex.hpp"
#include "enforcer/rules/rule_set.hpp"
#include "enforcer/saved.hpp"
#include "enforcer/workers.hpp"

namespace inferometer {
namespace {

using enforcer::Masker;

// Past this, each matcher moves to a new cache. A larger one would take milliseconds to grow and to free.
constexpr std::size_t full_cache_bytes = std::size_t{4} << 20U;
// With fewer, waking a thread takes longer than its work.
constexpr std::size_t masks_per_thread = 8;
// How many of the output's last tokens the tokenizer sees before forced bytes.
constexpr std::size_t context_tokens = 16;

std::vector<std::string> tokens_of(const Tokenizer& tokenizer, std::size_t size) {
  if (size > enforcer::max_tokens)
    enforcer::refuse_over_limit("the vocabulary", enforcer::max_tokens, "tokens");
  std::vector<std::string> tokens(size);
  for (TokenId id = 0; id < std::min(size, tokenizer.vocabulary_size()); ++id) {
    if (!tokenizer.is_special(id)) tokens[id] = tokenizer.token_bytes(id);
  }
  return tokens;
}

// The tokens of `text` after `context`; none if one would hold some of both, or if they spell something else.
std::vector<TokenId> encode_after(const Tokenizer& tokenizer, const enforcer::Vocabulary& vocabulary,
                                  const std::string& context, std::string_view text) {
  const std::vector<TokenId> ids = tokenizer.encode(context + std::string{text}, SpecialTokens::omit);
  auto first = ids.end();
  while (!text.empty()) {
    if (first == ids.begin()) return {};
    if (*--first >= vocabulary.tokens.size()) return {};
    const std::string& bytes = vocabulary.tokens[*first];
    if (bytes.empty() || !text.ends_with(bytes)) return {};
    text.remove_suffix(bytes.size());
  }
  return {first, ids.end()};
}

// Without an unfinished character at the end.
std::string_view whole_characters(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, text.size()); ++back) {
    const auto length =
        static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(text[text.size() - back])));
    if (length != 1) return text.substr(0, text.size() - (length > back ? back : 0));
  }
  return text;
}

}  // namespace

TokenIndex::TokenIndex(const Tokenizer& tokenizer, std::vector<TokenId> end_tokens,
                       std::optional<std::size_t> vocabulary_size)
    : TokenIndex{tokens_of(tokenizer, vocabulary_size.value_or(tokenizer.vocabulary_size())),
                 std::move(end_tokens)} {}

TokenIndex::TokenIndex(std::vector<std::string> tokens, std::vector<TokenId> end_tokens)
    : vocabulary_{std::make_shared<enforcer::Vocabulary>(std::move(tokens), std::move(end_tokens))} {}

std::size_t TokenIndex::vocabulary_size() const { return vocabulary_->tokens.size(); }

std::size_t TokenIndex::mask_words() const { return vocabulary_->mask_words(); }

std::string TokenIndex::save() const { return enforcer::save_vocabulary(*vocabulary_); }

TokenIndex TokenIndex::load(std::string_view saved) {
  auto [tokens, end_tokens] = enforcer::load_vocabulary(saved);
  return {std::move(tokens), std::move(end_tokens)};
}

Constraint::Constraint(enforcer::Grammar grammar) {
  if (!grammar.rules) enforcer::measure(grammar);
  grammar_ = std::make_shared<enforcer::Grammar>(std::move(grammar));
}

Constraint Constraint::json_schema(std::string_view schema, const JsonOptions& options) {
  return Constraint{enforcer::compile_schema(schema, options)};
}

Constraint Constraint::any_json(const JsonOptions& options) { return json_schema("true", options); }

Constraint Constraint::regex(std::string_view pattern, std::string_view alphabet) {
  enforcer::Budget budget;
  return Constraint{enforcer::bare_text(
      enforcer::compile_regex(pattern, enforcer::Match::whole, enforcer::alphabet_of(alphabet), budget))};
}

Constraint Constraint::choice(std::span<const std::string> choices) {
  if (choices.empty()) throw Error{"the list of choices is empty"};
  enforcer::Budget budget;
  std::vector<std::u32string> texts;
  for (const std::string& text : choices) {
    budget.spend(10 + text.size());
    texts.push_back(enforcer::code_points(text, "a choice"));
  }
  return Constraint{enforcer::bare_text(enforcer::one_of(std::move(texts), budget))};
}

Constraint Constraint::grammar(std::string_view text) {
  return Constraint{{.rules = std::make_shared<enforcer::RuleSet>(text)}};
}

std::string Constraint::save() const { return enforcer::save_grammar(*grammar_); }

Constraint Constraint::load(std::string_view saved) { return Constraint{enforcer::load_grammar(saved)}; }

struct Matcher::Cache {
  Cache(const enforcer::Grammar& grammar, const enforcer::Vocabulary& vocabulary, std::uint64_t ordinal)
      : number{ordinal}, masker{grammar, vocabulary} {}

  const std::uint64_t number;
  std::mutex mutex;
  Masker masker;
  std::size_t replayed_bytes = 0;      // Spent on finding matchers' places again.
  std::atomic<std::size_t> bytes = 0;  // Without those.
};

struct Matcher::Shared {
  std::shared_ptr<Cache> cache_with_room() {
    const std::scoped_lock lock{mutex};
    if (!newest || newest->bytes > full_cache_bytes)
      newest = std::make_shared<Cache>(*grammar, *vocabulary, ++caches);
    return newest;
  }

  std::shared_ptr<const enforcer::Vocabulary> vocabulary;
  std::shared_ptr<const enforcer::Grammar> grammar;
  std::mutex mutex;
  std::shared_ptr<Cache> newest;
  std::uint64_t caches = 0;
};

// The tokens so far, newest first, shared between copies.
struct Matcher::History {
  History(const Matcher& matcher, TokenId last, bool is_end)
      : before{matcher.history_},
        count{matcher.token_count() + 1},
        cache{matcher.cache_->number},
        state_before{matcher.state_},
        token{last},
        ended{is_end} {}
  // A loop, since freeing a long list by recursion would overflow the stack.
  ~History() {
    while (before.use_count() == 1) before = std::shared_ptr{before->before};
  }

  static std::vector<TokenId> tokens(const History* history, std::size_t most = SIZE_MAX) {
    std::vector<TokenId> result;
    for (; history && result.size() < most; history = history->before.get()) result.push_back(history->token);
    return {result.rbegin(), result.rend()};
  }

  std::shared_ptr<const History> before;
  std::size_t count;
  std::uint64_t cache;  // The number of the one that `state_before` is in.
  enforcer::State* state_before;
  TokenId token;
  bool ended;
};

// Holds a cache for one call.
class Matcher::Session {
 public:
  explicit Session(Cache& cache) : cache_{cache}, lock_{cache.mutex} {}
  explicit Session(const Matcher& matcher) : Session{matcher.find_place()} {}
  // A full cache must stay full, or a matcher could move from it to itself.
  ~Session() {
    const std::size_t used = cache_.masker.bytes_used() - cache_.replayed_bytes;
    cache_.bytes.store(std::max<std::size_t>(used, cache_.bytes), std::memory_order_relaxed);
  }

  Masker* operator->() const { return &cache_.masker; }

 private:
  Cache& cache_;
  std::scoped_lock<std::mutex> lock_;
};

Matcher::Cache& Matcher::find_place() const {
  if (state_ && cache_->bytes <= full_cache_bytes) return *cache_;
  std::shared_ptr<Cache> cache = shared_->cache_with_room();
  {
    // The older is always locked first.
    const auto old_lock = state_ ? std::unique_lock{cache_->mutex} : std::unique_lock<std::mutex>{};
    const Session masker{*cache};
    const std::size_t before = masker->bytes_used();
    if (state_) {
      state_ = masker->adopt(cache_->masker, state_);
    } else {
      std::string output;
      for (const TokenId token : History::tokens(history_.get()))
        output += shared_->vocabulary->tokens[token];
      state_ = masker->after(masker->start(), output);
    }
    cache->replayed_bytes += masker->bytes_used() - before;
  }
  if (history_ && history_->cache == cache_->number && cache != cache_) earlier_cache_ = cache_;
  cache_ = std::move(cache);
  return *cache_;
}

Matcher::Matcher(const TokenIndex& index, const Constraint& constraint)
    : shared_{std::make_shared<Shared>()} {
  shared_->vocabulary = index.vocabulary_;
  shared_->grammar = constraint.grammar_;
}

void Matcher::fill_from_place(std::span<std::uint32_t> mask) const {
  const enforcer::Vocabulary& vocabulary = *shared_->vocabulary;
  if (mask.size() < vocabulary.mask_words()) {
    throw Error{fmt::format("the mask is too small for the vocabulary: it has {} words, and needs {}",
                            mask.size(), vocabulary.mask_words())};
  }
  if (has_ended()) {
    enforcer::Allowed{.more = vocabulary.end_tokens}.fill(mask);
    return;
  }
  const enforcer::Allowed* const known = state_->allowed.load(std::memory_order_acquire);
  const enforcer::Allowed& allowed = known ? *known : Session{*cache_}->allowed(state_);
  allowed.fill(mask);
}

void Matcher::fill_mask(std::span<std::uint32_t> mask) const {
  find_place();
  fill_from_place(mask);
}

void Matcher::fill_masks(std::span<const Matcher* const> matchers,
                         std::span<const std::span<std::uint32_t>> masks, std::size_t threads) {
  if (matchers.size() != masks.size())
    throw Error{fmt::format("there are {} matchers, but {} masks", matchers.size(), masks.size())};
  static const std::size_t cores = std::thread::hardware_concurrency();
  if (threads == 0) threads = std::min(cores, matchers.size() / masks_per_thread);
  // On this thread, as it changes a matcher, and one may be listed twice.
  for (const Matcher* matcher : matchers) matcher->find_place();
  enforcer::share_out(matchers.size(), threads,
                      [&](std::size_t i) { matchers[i]->fill_from_place(masks[i]); });
}

bool Matcher::accept(TokenId token) {
  const enforcer::Vocabulary& vocabulary = *shared_->vocabulary;
  const bool is_end = std::ranges::binary_search(vocabulary.end_tokens, token);
  if (!is_end && (token >= vocabulary.tokens.size() || vocabulary.tokens[token].empty() || has_ended()))
    return false;
  const Session masker{*this};
  enforcer::State* const next = masker->after(state_, vocabulary.tokens[token]);
  if (!next || (is_end && !masker->may_end(next))) return false;
  history_ = std::make_shared<History>(*this, token, is_end);
  state_ = next;
  return true;
}

void Matcher::rollback(std::size_t count) {
  if (count > token_count())
    throw Error{fmt::format("cannot roll back {} tokens: the matcher has taken {}", count, token_count())};
  for (; count > 0; --count) {
    if (earlier_cache_ && history_->cache == earlier_cache_->number) cache_ = earlier_cache_;
    state_ = history_->cache == cache_->number ? history_->state_before : nullptr;
    history_ = std::shared_ptr{history_->before};
  }
}

bool Matcher::has_ended() const { return history_ && history_->ended; }

std::size_t Matcher::token_count() const { return history_ ? history_->count : 0; }

std::string Matcher::forced_bytes() const {
  const Session masker{*this};
  return masker->forced_bytes(state_);
}

// Whatever follows, the tokenizer will end a token either where the forced bytes end or where an overhang
// starts. The tokens that are the same in each case are certain.
std::vector<TokenId> Matcher::forced_tokens(const Tokenizer& tokenizer) const {
  const std::string forced = forced_bytes();
  if (forced.empty()) return {};
  std::vector<std::size_t> ends;
  {
    const Session masker{*this};
    ends = masker->overhangs(state_, forced);
  }
  const enforcer::Vocabulary& vocabulary = *shared_->vocabulary;
  std::string context;
  for (const TokenId id : History::tokens(history_.get(), context_tokens)) context += vocabulary.tokens[id];
  const auto up_to = [&](std::size_t end) {
    return encode_after(tokenizer, vocabulary, context,
                        whole_characters(std::string_view{forced}.substr(0, end)));
  };
  std::vector<TokenId> tokens = up_to(forced.size());
  for (const std::size_t end : ends) {
    const std::vector<TokenId> other = up_to(end);
    tokens.erase(std::ranges::mismatch(tokens, other).in1, tokens.end());
  }
  return tokens;
}

bool Matcher::may_end() const {
  const Session masker{*this};
  return masker->may_end(state_);
}

bool Matcher::may_finish(std::span<const TokenId> barred) const {
  std::vector<TokenId> sorted{barred.begin(), barred.end()};
  std::ranges::sort(sorted);
  const Session masker{*this};
  return masker->may_finish(state_, sorted);
}

std::size_t Matcher::bytes_to_finish() const {
  const Session masker{*this};
  return masker->bytes_to_finish(state_);
}

std::optional<std::vector<TokenId>> Matcher::shortest_finish() const {
  const Session masker{*this};
  return masker->shortest_finish(state_);
}

std::string Matcher::save() const {
  const std::uint64_t grammar = enforcer::checksum(enforcer::save_grammar(*shared_->grammar));
  return enforcer::save_position(
      {shared_->vocabulary->fingerprint, grammar, History::tokens(history_.get())});
}

Matcher Matcher::load(const TokenIndex& index, const Constraint& constraint, std::string_view saved) {
  const enforcer::Position position = enforcer::load_position(saved);
  if (position.vocabulary != index.vocabulary_->fingerprint)
    throw Error{"the matcher was saved with another token index"};
  if (position.grammar != enforcer::checksum(constraint.save()))
    throw Error{"the matcher was saved with another constraint"};
  Matcher matcher{index, constraint};
  for (const TokenId token : position.tokens) {
    if (!matcher.accept(token)) throw Error{"the saved matcher is damaged"};
  }
  return matcher;
}

}  // namespace inferometer
