#include "sim/server/job.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.hpp"
#include "sim/server/prompt_ids.hpp"

namespace inferometer::sim {
namespace {

// These bound the memory of one reply.
constexpr std::int64_t max_output_tokens = std::int64_t{1} << 24U;
constexpr std::int64_t max_embedding_numbers = std::int64_t{1} << 23U;

// The wording is vLLM's, since clients read the counts out of it.
void check_fit(std::int64_t context, std::int64_t prompt, std::optional<std::int64_t> output,
               const std::string& field) {
  if (prompt == 0) throw Refusal{400, "The prompt cannot be empty.", field};
  if (prompt + output.value_or(1) <= context) return;
  const std::string asked = output ? fmt::format("{} tokens ({} in the messages, {} in the completion)",
                                                 prompt + *output, prompt, *output)
                                   : fmt::format("{} tokens in the messages", prompt);
  throw Refusal{
      400,
      fmt::format("This model's maximum context length is {} tokens. However, you requested {}. Please "
                  "reduce the length of the messages{}.",
                  context, asked, output ? " or completion" : ""),
      field};
}

Rng rng_of(Seed seed, const GenerationRequest& request, const Prompt& prompt) {
  Rng rng = Rng{seed}.fork(static_cast<std::uint64_t>(request.seed));
  for (const std::string& text : prompt.texts) rng = rng.fork(XXH3_64bits(text.data(), text.size()));
  return rng.fork(XXH3_64bits(prompt.token_ids.data(), prompt.token_ids.size() * sizeof(TokenId)));
}

std::int64_t choose_length(const LengthLimits& limits, std::int64_t limit, Rng rng) {
  if (limits.min_tokens > limit) {
    throw Refusal{400,
                  fmt::format("`min_tokens` is {}, above the output limit of {}.", limits.min_tokens, limit),
                  "min_tokens"};
  }
  if (limits.ignore_eos) return limit;
  return std::clamp(limits.max_tokens ? draw_length_up_to(limit, rng) : draw_unlimited_length(rng),
                    limits.min_tokens, limit);
}

// Random words are drawn only as they are sent, so they cannot be searched.
void refuse_stops_among_words(const GenerationRequest& request) {
  const auto stop = std::ranges::find_if(request.stops, may_occur_in_a_reply);
  if (stop == request.stops.end()) return;
  throw Refusal{
      400,
      fmt::format("`{}` has \"{}\", which could end the reply. The simulator does not support that.",
                  request.stop_field, excerpt(*stop, 60)),
      std::string{request.stop_field}};
}

// Ends `script` as vLLM does: the token that completes a stop string is the last, and the text ends before
// that string. Returns the string, or an empty one if the script holds none.
std::string cut_at_stop(std::vector<Token>& script, const GenerationRequest& request) {
  if (request.stops.empty()) return {};
  std::string text;
  std::vector<std::size_t> ends;
  ends.reserve(script.size());
  for (const Token& token : script) ends.push_back((text += token.text).size());
  // A string that is whole within the first `min_tokens` does not count.
  const std::size_t exempt = std::min(static_cast<std::size_t>(request.limits.min_tokens), ends.size());
  const std::size_t first_end = (exempt == 0 ? 0 : ends[exempt - 1]) + 1;

  std::string_view matched;
  std::size_t last_token = script.size();
  std::size_t kept = 0;
  for (const std::string& stop : request.stops) {
    const std::size_t at = text.find(stop, first_end - std::min(first_end, stop.size()));
    if (stop.empty() || at == std::string::npos) continue;
    const auto token =
        static_cast<std::size_t>(std::ranges::lower_bound(ends, at + stop.size()) - ends.begin());
    if (token >= last_token) continue;
    matched = stop;
    last_token = token;
    kept = request.keeps_stop ? at + stop.size() : at;
  }
  if (matched.empty()) return {};
  script.resize(last_token + 1);
  for (Token& token : script) {
    token.text.resize(std::min(token.text.size(), kept));
    kept -= token.text.size();
  }
  return std::string{matched};
}

Choice scripted_choice(const GenerationRequest& request, std::int64_t prompt_tokens,
                       std::vector<Token> script, std::string_view finish_reason) {
  Choice choice{.prompt_tokens = prompt_tokens};
  choice.matched_stop = cut_at_stop(script, request);
  choice.finish_reason = choice.matched_stop.empty() ? finish_reason : "stop";
  choice.output_tokens = std::ssize(script);
  choice.script = std::make_shared<const std::vector<Token>>(std::move(script));
  return choice;
}

Choice guided_choice(const GenerationRequest& request, std::int64_t prompt_tokens, GuidedReply reply) {
  const std::string_view ending = reply.tool.empty() ? "stop" : "tool_calls";
  Choice choice =
      scripted_choice(request, prompt_tokens, std::move(reply.tokens), reply.is_complete ? ending : "length");
  choice.tool = std::move(reply.tool);
  return choice;
}

void add_random_choices(const Settings& settings, const GenerationRequest& request,
                        std::int64_t prompt_tokens, Rng rng, Job& job) {
  check_fit(settings.max_model_len, prompt_tokens, request.limits.max_tokens,
            std::string{request.prompt_field});
  const std::int64_t limit = request.limits.max_tokens.value_or(settings.max_model_len - prompt_tokens);
  for (std::int64_t i = 0; i < request.choices_per_prompt; ++i, rng = rng.fork("next")) {
    if (auto reply = settings.guide->write(settings.tokenizer, request, limit, rng.fork("format"))) {
      job.choices.push_back(guided_choice(request, prompt_tokens, std::move(*reply)));
      continue;
    }
    refuse_stops_among_words(request);
    const std::int64_t length = choose_length(request.limits, limit, rng.fork("length"));
    job.choices.push_back({.prompt_tokens = prompt_tokens,
                           .output_tokens = length,
                           .finish_reason = length == limit ? "length" : "stop",
                           .text = rng.fork("text")});
  }
}

std::vector<Token> as_tokens(const std::vector<TokenId>& ids) {
  std::vector<Token> tokens;
  tokens.reserve(ids.size());
  for (const TokenId id : ids) tokens.push_back({.id = id});
  return tokens;
}

void add_echoes(const Settings& settings, Api api, const GenerationRequest& request, const Prompt& prompt,
                std::int64_t prompt_tokens, Job& job) {
  const std::string text =
      prompt.texts.empty() ? fmt::format("{}", fmt::join(prompt.token_ids, ",")) : prompt.texts.back();
  const std::string field{request.prompt_field};
  check_fit(settings.max_model_len, prompt_tokens, std::nullopt, field);  // Before the work of splitting it.
  std::vector<Token> script =
      api == Api::token_ids ? as_tokens(prompt.token_ids) : split_into_tokens(settings.tokenizer, text);
  const std::int64_t length = std::ssize(script);
  if (length == 0) throw Refusal{400, "The last message has no text to echo.", field};
  check_fit(settings.max_model_len, prompt_tokens, length, field);
  const bool at_limit = request.limits.max_tokens && length >= *request.limits.max_tokens;
  const Choice choice =
      scripted_choice(request, prompt_tokens, std::move(script), at_limit ? "length" : "stop");
  job.choices.insert(job.choices.end(), static_cast<std::size_t>(request.choices_per_prompt), choice);
}

// It takes the time of one token, and may fill the context.
void add_embedding(const Settings& settings, const GenerationRequest& request, std::int64_t prompt_tokens,
                   Rng rng, Job& job) {
  if (prompt_tokens == 0 || prompt_tokens > settings.max_model_len) {
    check_fit(settings.max_model_len, prompt_tokens, std::nullopt, std::string{request.prompt_field});
  }
  job.options.dimensions = request.options.dimensions.value_or(settings.http.embedding_dimensions);
  if (*job.options.dimensions * std::ssize(request.prompts) > max_embedding_numbers) {
    throw Refusal{400, fmt::format("The reply would hold over {} numbers.", max_embedding_numbers), "input"};
  }
  job.choices.push_back(
      {.prompt_tokens = prompt_tokens, .output_tokens = 1, .finish_reason = "stop", .text = rng});
}

Job plan_reply(const Settings& settings, Api api, const GenerationRequest& request) {
  Job job;
  if (request.model) job.adapter = adapter_named(settings, *request.model);
  job.options = request.options;
  job.cache = request.cache;
  job.max_tokens = request.limits.max_tokens;
  for (const Prompt& prompt : request.prompts) {
    // Media have no ids, so equal text around different pictures must not count as a hit.
    const bool is_cached = settings.scheduler.cache.keeps_prefixes && !prompt.has_media;
    std::vector<TokenId> all_ids = prompt_ids(settings, request, prompt, is_cached);
    // A picture alone is not an empty prompt.
    const auto tokens = std::max<std::int64_t>(std::ssize(all_ids), prompt.has_media ? 1 : 0);
    const auto ids = is_cached ? std::make_shared<std::vector<TokenId>>(std::move(all_ids)) : nullptr;
    const std::size_t earlier_choices = job.choices.size();
    job.prompt_tokens += tokens;
    if (pools(api)) {
      add_embedding(settings, request, tokens, rng_of(settings.seed, request, prompt), job);
    } else if (settings.http.mode == Mode::echo && api != Api::transcriptions) {
      add_echoes(settings, api, request, prompt, tokens, job);
    } else {
      add_random_choices(settings, request, tokens, rng_of(settings.seed, request, prompt), job);
    }
    for (Choice& choice : std::span{job.choices}.subspan(earlier_choices)) choice.prompt_ids = ids;
  }
  for (const Choice& choice : job.choices) job.output_tokens += choice.output_tokens;
  if (job.output_tokens > max_output_tokens) {
    throw Refusal{400, fmt::format("The choices would hold over {} tokens in all.", max_output_tokens), "n"};
  }
  return job;
}

std::optional<Verdict> prepare(const Settings& settings, Api api, std::string_view body, bool only_if_free) {
  try {
    const GenerationRequest request = parse_request(api, body);
    if (only_if_free && !request.format.is_free()) return std::nullopt;
    return plan_reply(settings, api, request);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::runtime_error& error) {
    return Refusal{400, error.what()};  // The chat template or the tokenizer would not take the prompt.
  }
}

std::vector<std::uint64_t> chain(std::span<const TokenId> ids, std::size_t block_size, std::uint64_t parent) {
  std::vector<std::uint64_t> hashes;
  hashes.reserve(ids.size() / block_size);
  for (; ids.size() >= block_size; ids = ids.subspan(block_size)) {
    parent = XXH3_64bits_withSeed(ids.data(), block_size * sizeof(TokenId), parent);
    hashes.push_back(parent);
  }
  return hashes;
}

// The same tokens as the reply will have, so that a conversation's next turn finds them.
void append_reply(std::vector<TokenId>& ids, const Choice& choice, const WordPool& words) {
  Rng text = choice.text;
  for (std::size_t i = 0; std::cmp_less(i, choice.output_tokens); ++i) {
    ids.push_back(choice.script ? (*choice.script)[i].id : words.draw(text).id);
  }
}

}  // namespace

Verdict prepare_job(const Settings& settings, Api api, std::string_view body) {
  return *prepare(settings, api, body, false);
}

std::optional<Verdict> prepare_free_job(const Settings& settings, Api api, std::string_view body) {
  return prepare(settings, api, body, true);
}

void hash_blocks(Job& job, const SchedulerSettings& settings, const WordPool& words) {
  const auto block_size = static_cast<std::size_t>(settings.cache.block_size);
  const std::uint64_t root =
      Rng{settings.cache.hash_seed}.fork(job.adapter).fork(job.cache.salt.size()).fork(job.cache.salt).next();
  std::shared_ptr<const std::vector<TokenId>> prompt;
  std::shared_ptr<const std::vector<std::uint64_t>> hashes;
  for (Choice& choice : job.choices) {
    if (!choice.prompt_ids) continue;
    if (choice.prompt_ids != prompt) {
      prompt = choice.prompt_ids;
      hashes = std::make_shared<const std::vector<std::uint64_t>>(chain(*prompt, block_size, root));
    }
    choice.prompt_ids.reset();
    choice.blocks.prompt = hashes;
    if (!settings.batching) continue;  // With set delays, generated tokens take no blocks.
    const auto unhashed = std::span{*prompt}.last(prompt->size() % block_size);
    std::vector<TokenId> rest{unhashed.begin(), unhashed.end()};
    append_reply(rest, choice, words);
    choice.blocks.reply = chain(rest, block_size, hashes->empty() ? root : hashes->back());
  }
}

}  // namespace inferometer::sim
