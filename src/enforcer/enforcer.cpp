#include "inferometer/enforcer.hpp"

#include <mutex>

#include "base/error.hpp"
#include "enforcer/grammar.hpp"
#include "enforcer/masker.hpp"
#include "enforcer/regex.hpp"
#include "enforcer/saved.hpp"

namespace inferometer {
namespace {

using enforcer::Masker;

constexpr std::size_t cache_bytes = std::size_t{32} << 20U;

std::vector<std::string> tokens_of(const Tokenizer& tokenizer) {
  std::vector<std::string> tokens(tokenizer.vocabulary_size());
  for (TokenId id = 0; id < tokens.size(); ++id) {
    if (!tokenizer.is_special(id)) tokens[id] = tokenizer.token_bytes(id);
  }
  return tokens;
}

}  // namespace

TokenIndex::TokenIndex(const Tokenizer& tokenizer, std::vector<TokenId> end_tokens)
    : TokenIndex{tokens_of(tokenizer), std::move(end_tokens)} {}

TokenIndex::TokenIndex(std::vector<std::string> tokens, std::vector<TokenId> end_tokens)
    : vocabulary_{std::make_shared<enforcer::Vocabulary>(std::move(tokens), std::move(end_tokens))} {}

std::size_t TokenIndex::mask_words() const { return vocabulary_->mask_words(); }

std::string TokenIndex::save() const { return enforcer::save_vocabulary(*vocabulary_); }

TokenIndex TokenIndex::load(std::string_view saved) {
  auto [tokens, end_tokens] = enforcer::load_vocabulary(saved);
  return {std::move(tokens), std::move(end_tokens)};
}

Constraint::Constraint(enforcer::Grammar grammar) {
  enforcer::measure(grammar);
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

std::string Constraint::save() const { return enforcer::save_grammar(*grammar_); }

Constraint Constraint::load(std::string_view saved) { return Constraint{enforcer::load_grammar(saved)}; }

struct Matcher::Shared {
  std::shared_ptr<const enforcer::Vocabulary> vocabulary;
  std::shared_ptr<const enforcer::Grammar> grammar;
  std::mutex mutex;
  std::optional<Masker> masker;
  std::uint64_t epoch = 0;         // How many caches there have been.
  std::size_t replayed_bytes = 0;  // Of the cache, spent on finding matchers' places again.
};

// The tokens so far, newest first, shared between copies.
struct Matcher::History {
  History(std::shared_ptr<const History> earlier, TokenId last, bool is_end)
      : before{std::move(earlier)}, token{last}, ended{is_end} {}
  // A loop, since freeing a long list by recursion would overflow the stack.
  ~History() {
    while (before.use_count() == 1) before = std::shared_ptr{before->before};
  }

  static std::vector<TokenId> tokens(const History* history) {
    std::vector<TokenId> result;
    for (; history; history = history->before.get()) result.push_back(history->token);
    return {result.rbegin(), result.rend()};
  }

  std::shared_ptr<const History> before;
  TokenId token;
  bool ended;
};

// Holds the shared cache for one call. A full cache is dropped whole, and each matcher then finds its
// place in the new one from its history.
class Matcher::Session {
 public:
  explicit Session(const Matcher& matcher) : shared_{*matcher.shared_}, lock_{shared_.mutex} {
    if (!shared_.masker) {
      shared_.masker.emplace(*shared_.grammar, *shared_.vocabulary);
      shared_.replayed_bytes = 0;
      ++shared_.epoch;
    }
    if (matcher.epoch_ == shared_.epoch) return;
    Masker& masker = *shared_.masker;
    const std::size_t before = masker.bytes_used();
    matcher.state_ = masker.start();
    for (const TokenId token : History::tokens(matcher.history_.get())) {
      matcher.state_ = masker.after(matcher.state_, shared_.vocabulary->tokens[token]);
    }
    matcher.epoch_ = shared_.epoch;
    shared_.replayed_bytes += masker.bytes_used() - before;
  }

  ~Session() {
    if (shared_.masker->bytes_used() > cache_bytes + shared_.replayed_bytes) shared_.masker.reset();
  }

  Masker* operator->() const { return &*shared_.masker; }

 private:
  Shared& shared_;
  std::scoped_lock<std::mutex> lock_;
};

Matcher::Matcher(const TokenIndex& index, const Constraint& constraint)
    : shared_{std::make_shared<Shared>()} {
  shared_->vocabulary = index.vocabulary_;
  shared_->grammar = constraint.grammar_;
}

void Matcher::fill_mask(std::span<std::uint32_t> mask) const {
  if (mask.size() < shared_->vocabulary->mask_words())
    throw Error{"the mask is too small for the vocabulary"};
  if (history_ && history_->ended) {
    std::ranges::fill(mask, 0);
    for (const TokenId id : shared_->vocabulary->end_tokens) enforcer::set_bit(mask, id);
    return;
  }
  const Session masker{*this};
  masker->fill_mask(state_, mask);
}

bool Matcher::accept(TokenId token) {
  const enforcer::Vocabulary& vocabulary = *shared_->vocabulary;
  const bool is_end = std::ranges::binary_search(vocabulary.end_tokens, token);
  if (is_end) {
    if (!may_end()) return false;
  } else {
    if (token >= vocabulary.tokens.size() || vocabulary.tokens[token].empty() ||
        (history_ && history_->ended))
      return false;
    const Session masker{*this};
    const Masker::State next = masker->after(state_, vocabulary.tokens[token]);
    if (next == Masker::dead) return false;
    state_ = next;
  }
  history_ = std::make_shared<History>(std::move(history_), token, is_end);
  return true;
}

bool Matcher::may_end() const {
  const Session masker{*this};
  return masker->may_end(state_);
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
