#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "base/random.hpp"
#include "sim/model/kv_cache.hpp"
#include "sim/server/content.hpp"
#include "sim/server/refusal.hpp"
#include "sim/server/requests/request.hpp"
#include "sim/server/settings.hpp"

namespace inferometer::sim {

// One sequence to generate, or one input to embed. Each takes a slot of its own.
struct Choice {
  std::int64_t prompt_tokens = 0;
  std::int64_t output_tokens = 0;  // At least 1.
  std::string_view finish_reason;
  std::string matched_stop;  // The stop string that ended it, if one did.
  Rng text{0};
  std::shared_ptr<const std::vector<Token>> script;  // What it says. If null, words are drawn from `text`.
  std::string tool;  // If not empty, it calls this tool, and the script is the arguments.
  std::shared_ptr<const std::vector<TokenId>> prompt_ids;  // With a prefix cache, until `blocks` is set.
  BlockHashes blocks;
};

// A request that the model will answer.
struct Job {
  ReplyOptions options;
  CacheOptions cache;
  std::string adapter;  // Empty for the base model.
  std::optional<std::int64_t> max_tokens;
  std::vector<Choice> choices;
  std::int64_t prompt_tokens = 0;  // Each prompt once, however many choices share it.
  std::int64_t output_tokens = 0;
  std::optional<std::int64_t> cached_tokens;  // Absent without a prefix cache. Needed by the first token.
};

using Verdict = std::variant<Job, Refusal>;

// Parses, checks and counts a request, and decides its reply. Any thread may call it. The same arguments
// give the same verdict, so a reply does not depend on the requests around it.
Verdict prepare_job(const Settings& settings, Api api, std::string_view body);
// The same, but nothing for a reply that needs the enforcer, which may take long.
std::optional<Verdict> prepare_free_job(const Settings& settings, Api api, std::string_view body);

// Gives each choice that has prompt ids the hashes of its blocks, and drops the ids. Any thread may call it.
void hash_blocks(Job& job, const SchedulerSettings& settings, const WordPool& words);

}  // namespace inferometer::sim
