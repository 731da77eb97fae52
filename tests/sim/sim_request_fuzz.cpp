#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "sim/server/job.hpp"
#include "sim/server/token_queries.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::sim {
namespace {

bool is_json(const std::string& text) {
  simdjson::dom::parser parser;
  return parser.parse(text).error() == simdjson::SUCCESS;
}

// Any body gets a reply that fits the context, or an error that parses.
bool gets_a_sound_verdict(Mode mode, Api api, std::string_view body) {
  static Settings settings{.model_names = {"m"}, .tokenizer = tokenizer::builtin(), .max_model_len = 200};
  settings.http.mode = mode;
  const Verdict verdict = prepare_job(settings, api, body);
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) return is_json(refusal->json(api));
  const Job& job = std::get<Job>(verdict);
  const auto chat = parse_request(api, body).prompts.front().conversation;
  if (chat && !is_json(chat->messages)) return false;
  return std::ranges::all_of(job.choices, [api](const Choice& choice) {
    const std::int64_t length = choice.prompt_tokens + (pools(api) ? 0 : choice.output_tokens);
    return choice.prompt_tokens > 0 && choice.output_tokens > 0 && length <= 200;
  });
}

bool gets_sound_answers(std::string_view body) {
  static const Settings settings{.model_names = {"m"}, .tokenizer = tokenizer::builtin()};
  using enum TokenQuery;
  return std::ranges::all_of(std::array{tokenize, detokenize, render_completion, render_chat, count_message},
                             [&](TokenQuery query) { return is_json(answer(settings, query, body).json); });
}

bool is_an_adapter_or_explained(std::string_view text) {
  try {
    return parse_lora_module(text).name.size() < text.size();
  } catch (const Error& error) {
    return !error.diagnostics().front().hint.empty();
  }
}

}  // namespace
}  // namespace inferometer::sim

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using inferometer::sim::Api;
  using inferometer::sim::Mode;
  const Mode mode = size % 2 == 0 ? Mode::random : Mode::echo;
  for (const Api api : {Api::completions, Api::chat, Api::messages, Api::responses, Api::sglang,
                        Api::embeddings, Api::token_ids, Api::rerank, Api::transcriptions}) {
    if (!inferometer::sim::gets_a_sound_verdict(mode, api, {reinterpret_cast<const char*>(data), size}))
      std::abort();
  }
  if (!inferometer::sim::gets_sound_answers({reinterpret_cast<const char*>(data), size})) std::abort();
  if (!inferometer::sim::is_an_adapter_or_explained({reinterpret_cast<const char*>(data), size}))
    std::abort();
  return 0;
}
