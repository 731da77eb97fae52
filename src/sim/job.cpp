#include "sim/job.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "core/text.hpp"
#include "sim/content.hpp"

namespace inferometer::sim {
namespace {

void check_model(const Settings& settings, const GenerationRequest& request) {
  if (request.model &&
      std::ranges::find(settings.model_names, *request.model) == settings.model_names.end()) {
    throw Refusal{404, fmt::format("The model `{}` does not exist.", excerpt(*request.model, 200)), "model"};
  }
}

std::size_t count_prompt(const Settings& settings, const GenerationRequest& request) {
  const Tokenizer& tokenizer = settings.tokenizer;
  const SpecialTokens special = request.add_special_tokens ? SpecialTokens::include : SpecialTokens::omit;
  if (const auto& chat = request.conversation; chat && settings.chat_template) {
    const expr::JsonConversation parts{chat->messages, chat->tools, chat->variables};
    return tokenizer.count(settings.chat_template->render_json(parts, chat->add_generation_prompt), special);
  }
  for (const TokenId id : request.token_ids) {
    if (id >= tokenizer.vocabulary_size()) {
      throw Refusal{400, fmt::format("Token id {} is out of vocabulary.", id), "prompt"};
    }
  }
  std::size_t count = request.token_ids.size();
  for (const std::string& text : request.texts) {
    count += tokenizer.count(text, &text == request.texts.data() ? special : SpecialTokens::omit);
  }
  return count;
}

// The wording is vLLM's, since clients read the counts out of it.
void check_fit(std::int64_t context, std::int64_t prompt, const GenerationRequest& request) {
  const std::string field = request.conversation ? "messages" : "prompt";
  if (prompt == 0) throw Refusal{400, "The prompt cannot be empty.", field};
  const auto& output = request.limits.max_tokens;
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

Rng rng_of(Seed seed, const GenerationRequest& request) {
  Rng rng = Rng{seed}.fork(static_cast<std::uint64_t>(request.seed));
  for (const std::string& text : request.texts) rng = rng.fork(XXH3_64bits(text.data(), text.size()));
  return rng.fork(XXH3_64bits(request.token_ids.data(), request.token_ids.size() * sizeof(TokenId)));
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

Job plan_reply(const Settings& settings, const GenerationRequest& request) {
  check_model(settings, request);
  const auto prompt = static_cast<std::int64_t>(count_prompt(settings, request));
  check_fit(settings.max_model_len, prompt, request);
  const std::int64_t limit = request.limits.max_tokens.value_or(settings.max_model_len - prompt);
  const Rng rng = rng_of(settings.seed, request);
  const std::int64_t length = choose_length(request.limits, limit, rng.fork("length"));
  return {.options = request.options,
          .prompt_tokens = prompt,
          .output_tokens = length,
          .finish_reason = length == limit ? "length" : "stop",
          .text = rng.fork("text")};
}

}  // namespace

Verdict prepare_job(const Settings& settings, Api api, std::string_view body) {
  try {
    return plan_reply(settings, parse_request(api, body));
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::runtime_error& error) {
    return Refusal{400, error.what()};  // The chat template or the tokenizer would not take the prompt.
  }
}

}  // namespace inferometer::sim
