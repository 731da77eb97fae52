#include "compat/serving/vllm_family.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"

namespace inferometer::compat::serving {
namespace {

constexpr auto rows_of_family = std::to_array<FlagRow>({
    {"--host", "HOST", "127.0.0.1", "The server's host."},
    {"--port", "N", "8000", "Its port."},
    {"--endpoint", "PATH", "", "The route, which must suit the backend. Default: the backend's."},
    {"--seed", "N", "0", "Fixes the lengths and the times."},
    {"--burstiness", "X", "1", "The shape of the gaps: below 1 is burstier."},
    {"--num-warmups", "N", "0", "Requests to send first, unmeasured."},
    {"--random-output-len", "N", "128", "Tokens in its reply."},
    {"--random-prefix-len", "N", "0", "Tokens that all share, ahead of those."},
    {"--sharegpt-output-len", "N", "", "In place of each reply's own length."},
    {"--hf-subset", "NAME", "", "Of a dataset on the hub."},
    {"--hf-split", "NAME", "", "Of that dataset."},
    {"--hf-output-len", "N", "", "In place of its usual reply length."},
    {"--sonnet-input-len", "N", "550", "Tokens in a sonnet prompt, with its prefix."},
    {"--sonnet-output-len", "N", "150", "Tokens in its reply."},
    {"--sonnet-prefix-len", "N", "200", "Tokens that all share."},
    {"--best-of", "N", "1", "Only 1."},
    {"--ignore-eos", "", "", "Asks for replies of the full length."},
    {"--logprobs", "N", "", "Sent with completions."},
    {"--lora-modules", "NAME...", "", "Adapters that share the requests."},
    {"--tokenizer-mode", "MODE", "auto", "`deepseek_v4` brings that model's chat template."},
    {"--trust-remote-code", "", "", "Changes nothing: a model's code is never run."},
    {"--use-beam-search", "", "", "Changes nothing, as in the original."},
    {"--save-result", "", "", "Writes the result as JSON."},
    {"--save-detailed", "", "", "With each request's times and text."},
    {"--result-dir", "DIR", "", "Its folder."},
    {"--result-filename", "FILE", "", "Its name."},
    {"--metadata", "KEY=VALUE...", "", "Added to it."},
});

struct MetricNames {
  std::string_view key, name, title;
};

constexpr auto metric_names = std::to_array<MetricNames>({
    {"ttft", "TTFT", "Time to First Token"},
    {"tpot", "TPOT", "Time per Output Token (excl. 1st token)"},
    {"itl", "ITL", "Inter-token Latency"},
    {"e2el", "E2EL", "End-to-end Latency"},
    {"client_queue_time", "Client Queue Time", "Client-side Queueing"},
    {"e2el_including_client_queue", "E2EL incl. Client Queue", "Queue-inclusive End-to-end Latency"},
});

}  // namespace

std::span<const FlagRow> vllm_family_flags() { return rows_of_family; }

void set_vllm_family(const CommandLine& line, Draft& draft) {
  if (line.whole("--best-of") > 1)
    refuse("--best-of above 1", "several replies in one would make TPOT read too low");
  set_endpoint(line, draft);
  set_model(line, draft);
  line.take_as_read("--trust-remote-code");
  if (line.text("--tokenizer-mode") == "deepseek_v4") set_deepseek_v4_template(draft);
  if (draft.api() == ApiType::completion && line.has("--logprobs"))
    draft.add_to_body(json::object({{"logprobs", json::integer(line.whole("--logprobs", 0))}}));
  set_adapters(line.list("--lora-modules"), 1, draft);
  set_warmup(line.whole("--num-warmups", 0), draft);
  if (line.is_on("--profile")) draft.set_on("server.profile.stop");
  set_goodput(line, draft);
}

Load vllm_family_load(const CommandLine& line, std::int64_t requests) {
  return {requests, line.positive("--request-rate"), line.optional_whole("--max-concurrency"),
          line.positive("--burstiness")};
}

Echo::Echo(const CommandLine& line)
    : model{line.text("--model")},
      tokenizer{line.has("--tokenizer") ? line.text("--tokenizer") : model},
      metadata{line.pairs("--metadata")},
      rate{number_or_inf(line.positive("--request-rate"))},
      burstiness{number_or_inf(line.positive("--burstiness"))},
      concurrency{report::integer_or_null(line.optional_whole("--max-concurrency"))} {
  const std::string asked = line.text("--percentile-metrics");
  const std::vector<std::string_view> names = items_of(asked, ',');
  for (const MetricNames& known : metric_names) {
    if (std::ranges::count(names, known.key, trim) > 0) metrics.emplace_back(known.key);
  }
  const std::string points = line.text("--metric-percentiles");
  try {
    for (const std::string_view point : items_of(points, ','))
      percentiles.push_back(flags::parse_real_number(trim(point), 0, 100));
  } catch (const Error& error) {
    throw Error{"--metric-percentiles: " + error.diagnostics().front().problem};
  }
}

void Echo::put_names(json::Value& result, const RunInfo& info, const json::Value& between) const {
  result.put("date", json::text(local_text(std::chrono::system_clock::now(), "%Y%m%d-%H%M%S")));
  for (const json::Value& member : between.children) result.put(member.key, member);
  // Without --model, vLLM names what stands behind the served name, which is where the tokenizer came from.
  const std::string found = tokenizer.empty() && !info.tokenizer.empty() ? info.tokenizer : info.model;
  result.put("model_id", json::text(model.empty() ? found : model));
  result.put("tokenizer_id", json::text(tokenizer.empty() ? found : tokenizer));
}

void Echo::put_load(json::Value& result) const {
  for (const json::Value& member : metadata.children) result.put(member.key, member);
  result.put("request_rate", rate);
  result.put("burstiness", burstiness);
  result.put("max_concurrency", concurrency);
}

void Echo::show_latencies(Block& block) const {
  for (const auto& [key, name, title] : metric_names) block.latency(title, name, key, percentiles);
}

ResultFile vllm_family_file(const CommandLine& line, const std::string& label, const std::string& load) {
  std::string start = label;
  std::ranges::replace(start, '/', '_');  // Or it would name a folder that is not there.
  const auto name_for = [start, load](const json::Value& result) {
    const std::string& model = result["model_id"].text;
    const json::Value& cap = result["max_concurrency"];
    return fmt::format("{}-{}{}-{}-{}.json", start, load.empty() ? result["request_rate"].text + "qps" : load,
                       cap.is_set() ? "-concurrency" + cap.text : "", model.substr(model.rfind('/') + 1),
                       result["date"].text);
  };
  return {line.text("--result-dir"), line.text("--result-filename"), name_for};
}

}  // namespace inferometer::compat::serving
