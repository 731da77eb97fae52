#include <simdjson.h>

#include <cstdlib>

#include "sim/job.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::sim {
namespace {

bool is_json(const std::string& text) {
  simdjson::dom::parser parser;
  return parser.parse(text).error() == simdjson::SUCCESS;
}

// Any body gets a reply that fits the context, or an error that parses.
bool gets_a_sound_verdict(Api api, std::string_view body) {
  static const Settings settings{
      .model_names = {"m"}, .tokenizer = tokenizer::builtin(), .max_model_len = 200};
  const Verdict verdict = prepare_job(settings, api, body);
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) return is_json(refusal->json());
  const Job& job = std::get<Job>(verdict);
  if (api == Api::chat && !is_json(parse_request(api, body).conversation->messages)) return false;
  return job.prompt_tokens > 0 && job.output_tokens > 0 && job.prompt_tokens + job.output_tokens <= 200;
}

}  // namespace
}  // namespace inferometer::sim

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using inferometer::sim::Api;
  for (const Api api : {Api::completions, Api::chat}) {
    if (!inferometer::sim::gets_a_sound_verdict(api, {reinterpret_cast<const char*>(data), size}))
      std::abort();
  }
  return 0;
}
