#include "prompts/salt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "model/roles.hpp"
#include "prompts/lengths.hpp"
#include "prompts/outline.hpp"
#include "tokenizer/builtin_words.hpp"

namespace inferometer::workload {
namespace {

// Four of a thousand are 40 bits. Digits would take three times the tokens, and not the same number each
// time.
constexpr int salt_words = 4;

std::string words_of(Rng rng) {
  static const std::vector<std::string_view> words = items_of(tokenizer::builtin_words);
  std::string text;
  for (int word = 0; word < salt_words; ++word) text.append(words[rng.below(words.size())]).push_back(' ');
  return text;
}

std::string hex_of(Rng rng) { return fmt::format("{:016x}", rng.next()); }

}  // namespace

std::uint64_t Salt::key() const { return Rng{value.value_or(0)}.fork(key_of(front)).next(); }

Salter::Salter(const Plan& plan, Tokenizer tokenizer)
    : tokenizer_{std::move(tokenizer)},
      cache_{plan.load.cache},
      warmup_primes_{plan.load.warmup && !plan.load.warmup->salt} {
  // A request's own salt then does the work of the stage's too.
  const bool follows_run = cache_.mode == CacheMode::fresh && cache_.place == SaltPlace::prompt;
  const auto seed_from = [&](Seed seed) {
    return follows_run ? Rng{seed}.fork(cache_.name_space).next() : seed;
  };
  if (plan.data.salt) measured_seed_ = seed_from(plan.seed);
  const bool brings_salts = plan.data.front_end && plan.data.front_end->salts_its_warmup();
  if (plan.load.warmup && !warmup_primes_ && !brings_salts) warmup_seed_ = seed_from(plan.load.warmup->seed);
}

Salt Salter::salt_for(const RequestId& id, Pass pass) const {
  const bool is_warmup = id.phase == Phase::warmup;
  const bool keeps_system = pass.number > 0 && pass.shares_system;
  Salt salt;
  Rng of_stage = Rng{is_warmup && !warmup_primes_ ? 1U : 0U}.fork(id.stage);
  salt.scope = of_stage.fork(keeps_system ? 0 : pass.number).next();
  if (const std::optional<Seed>& seed = is_warmup ? warmup_seed_ : measured_seed_) {
    salt.front = hex_of(rng_for(*seed, "salt", id.stage).fork(name_of(id.phase)).fork(id.index)) + '\n';
    salt.is_own = true;
  }
  if (cache_.mode == CacheMode::keep) {
    salt.pass = keeps_system ? pass.number : 0;
    return salt;
  }
  salt.value = Rng{cache_.name_space}.fork(salt.scope).next();
  if (salt.is_own) return salt;
  const Rng rng = Rng{cache_.name_space}.fork(of_stage.next());
  const std::string of_pass = pass.number > 0 ? words_of(rng.fork(pass.number)) : "";
  if (cache_.place == SaltPlace::prompt) salt.front = words_of(rng) + (keeps_system ? "" : of_pass);
  if (keeps_system) salt.after_system = of_pass;
  return salt;
}

// The space after the words is part of the next token.
std::int64_t Salter::tokens_of(const Salt& salt) const {
  return count(salt.is_own ? salt.front : trim(salt.front)) + count(trim(salt.after_system));
}

void Salter::apply(Request& request, const Salt& salt, Fit fit) const {
  request.sharing.scope = salt.scope;
  request.sharing.pass = salt.pass;
  if (salt.value && cache_.place == SaltPlace::cache_salt) {
    // Rows with salts of their own, such as a tenant's, stay apart.
    const auto own = std::ranges::find(request.fields, "cache_salt", &JsonField::key);
    request.cache_salt = hex_of(Rng{*salt.value}.fork(own == request.fields.end() ? "" : own->json));
  }
  if (!salt.changes_prompt()) return;
  if (salt.is_own) fit = Fit::on_top;
  std::int64_t added = 0;
  if (std::vector<TokenId>& ids = request.prompt_ids; !ids.empty()) {
    added = salt_ids(ids, salt.is_own ? salt.front : hex_of(Rng{*salt.value}), tokenizer_);
    if (fit == Fit::in_place) ids.resize(ids.size() - static_cast<std::size_t>(std::exchange(added, 0)));
  } else if (request.messages.empty()) {
    added = insert(request.prompt, request.sharing.system_bytes, salt.after_system, fit);
    const std::size_t before = request.prompt.size();
    added += insert(request.prompt, 0, salt.front, fit);
    if (request.sharing.system_bytes > 0) request.sharing.system_bytes += request.prompt.size() - before;
  } else {
    if (!salt.after_system.empty())
      added = insert(leading_text(first_after_system(request.messages)), 0, salt.after_system, fit);
    if (!salt.front.empty()) added += insert(leading_text(request.messages.front()), 0, salt.front, fit);
  }
  if (request.prompt_tokens) *request.prompt_tokens += added;
}

std::int64_t Salter::count(std::string_view text) const {
  return text.empty() ? 0 : count_tokens(tokenizer_, text);
}

// Returns the tokens that the text has gained. A salt can change only how the words next to it are split.
std::int64_t Salter::insert(std::string& text, std::size_t at, const std::string& salt, Fit fit) const {
  if (salt.empty()) return 0;
  const std::string start = text.substr(at, text.find(' ', at + (fit == Fit::in_place ? 160 : 64)) - at);
  const std::int64_t before = count(start);
  if (fit == Fit::in_place) {
    const std::string words = salt.substr(0, salt.size() - 1);
    int replaced = 1;
    for (std::size_t end = start.find(' '); end != std::string::npos;
         end = start.find(' ', end + 1), ++replaced) {
      if (replaced < salt_words) continue;
      const std::int64_t added = count(words + start.substr(end)) - before;
      if (added > 0) continue;
      text.replace(at, end, words);
      return added;
    }
  }
  text.insert(at, salt);
  return count(salt + start) - before;
}

Message& first_after_system(std::vector<Message>& messages) {
  return *std::find_if_not(messages.begin(), messages.end() - 1, is_system);
}

std::string& leading_text(Message& message) {
  if (message.parts.empty()) return message.content;
  if (message.parts.front().media) message.parts.insert(message.parts.begin(), ContentPart{});
  return message.parts.front().data;
}

// Encoding the text would not do: a stand-in tokenizer has one id for most of it.
std::int64_t salt_ids(std::vector<TokenId>& ids, std::string_view digits, const Tokenizer& tokenizer) {
  constexpr std::size_t values = 256;
  constexpr std::size_t past_control_tokens = 1000;
  const std::size_t size = tokenizer.vocabulary_size();
  const std::size_t first = std::min(past_control_tokens, size - std::min(size, values));
  std::vector<TokenId> salt;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    const std::size_t value = parse_number<std::size_t>(digits.substr(0, 2), 16).value();
    salt.push_back(static_cast<TokenId>((first + value) % size));
  }
  const bool keeps_bos_first = ids.front() < size && tokenizer.is_special(ids.front());
  ids.insert(ids.begin() + (keeps_bos_first ? 1 : 0), salt.begin(), salt.end());
  return std::ssize(salt);
}

}  // namespace inferometer::workload
