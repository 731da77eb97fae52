#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

#include "sim/server/routes.hpp"

namespace inferometer::sim {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = fmt::format("{}=\"", name);
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

// As Python's client writes it, since queries match `le` as text.
std::string bound_text(double bound) {
  return bound == std::floor(bound) ? fmt::format("{:.1f}", bound) : fmt::format("{}", bound);
}

class Page {
 public:
  explicit Page(std::string_view model) : model_{label("model_name", model)} {}

  void describe(std::string_view name, std::string_view type, std::string_view help) {
    fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }

  void sample(std::string_view name, std::string_view labels, auto value) {
    fmt::format_to(std::back_inserter(text_), "{}{{{}}} {}\n", name, labels, value);
  }

  void gauge(std::string_view name, std::string_view help, auto value) {
    describe(name, "gauge", help);
    sample(name, model_, value);
  }

  void counter(std::string_view name, std::string_view help, std::int64_t value) {
    describe(name, "counter", help);
    sample(name, model_, value);
  }

  void histogram(const std::string& name, std::string_view help, const Histogram& values,
                 double highest_bound = std::numeric_limits<double>::infinity()) {
    describe(name, "histogram", help);
    std::int64_t below = 0;
    for (std::size_t i = 0; i < values.bounds.size() && values.bounds[i] <= highest_bound; ++i) {
      below += values.counts[i];
      sample(name + "_bucket", with_model("le", bound_text(values.bounds[i])), below);
    }
    const std::int64_t count = std::reduce(values.counts.begin(), values.counts.end());
    sample(name + "_bucket", with_model("le", "+Inf"), count);
    sample(name + "_count", model_, count);
    sample(name + "_sum", model_, values.sum);
  }

  std::string with_model(std::string_view name, std::string_view value) const {
    return label(name, value) + ',' + model_;
  }

  const std::string& text() const { return text_; }

 private:
  std::string model_, text_;
};

void add_state(Page& page, const Scheduler& scheduler, const SchedulerSettings& settings) {
  const WaitingQueue& queue = scheduler.queue();
  page.gauge("vllm:num_requests_running", "Sequences that hold a slot.", scheduler.running());
  page.gauge("vllm:num_requests_waiting", "Sequences in the queue.", queue.size());
  page.gauge("vllm:kv_cache_usage_perc", "The share of KV blocks in use, from 0 to 1.",
             scheduler.cache_usage());

  const auto joined = [](const std::vector<std::string>& names) {
    return fmt::to_string(fmt::join(names, ","));
  };
  page.describe("vllm:lora_requests_info", "gauge", "The adapters in use. The value is the Unix time.");
  page.sample("vllm:lora_requests_info",
              fmt::format(R"(max_lora="{}",{},{})", settings.adapter_slots,
                          label("running_lora_adapters", joined(queue.running_adapters())),
                          label("waiting_lora_adapters", joined(queue.waiting_adapters()))),
              to_seconds(std::chrono::system_clock::now().time_since_epoch()));

  const CacheSettings& cache = settings.cache;
  page.describe("vllm:cache_config_info", "gauge", "The KV cache's settings.");
  page.sample("vllm:cache_config_info",
              fmt::format(R"(block_size="{}",enable_prefix_caching="{}",num_gpu_blocks="{}")",
                          cache.block_size, cache.keeps_prefixes ? "True" : "False", cache.blocks),
              1);
}

void add_counters(Page& page, const Statistics& totals, const SchedulerSettings& settings) {
  page.counter("vllm:prompt_tokens_total", "Prompt tokens read.", totals.prompt_tokens);
  page.counter("vllm:generation_tokens_total", "Tokens generated.", totals.generated_tokens);
  page.counter("vllm:prefix_cache_queries_total", "Prompt tokens looked up.", totals.cache_queries);
  page.counter("vllm:prefix_cache_hits_total", "Prompt tokens found cached.", totals.cache_hits);
  page.counter("vllm:num_preemptions_total", "Sequences sent back to the queue.", totals.preemptions);
  constexpr std::string_view ended = "vllm:request_success_total";
  page.describe(ended, "counter", "Sequences that have ended.");
  page.sample(ended, page.with_model("finished_reason", "stop"), totals.stopped);
  page.sample(ended, page.with_model("finished_reason", "length"), totals.reached_limit);
  page.sample(ended, page.with_model("finished_reason", "abort"), totals.aborted);
  if (!settings.batching || settings.batching->draft_tokens == 0) return;
  page.counter("vllm:spec_decode_num_drafts_total", "Drafts checked.", totals.drafts);
  page.counter("vllm:spec_decode_num_draft_tokens_total", "Tokens drafted.", totals.draft_tokens);
  page.counter("vllm:spec_decode_num_accepted_tokens_total", "Draft tokens kept.", totals.accepted_tokens);
}

void add_histograms(Page& page, const Statistics& totals, double context) {
  page.histogram("vllm:time_to_first_token_seconds", "Arrival to first token.", totals.time_to_first_token);
  for (const char* name : {"vllm:inter_token_latency_seconds", "vllm:time_per_output_token_seconds"}) {
    page.histogram(name, "Gaps between a sequence's outputs.", totals.inter_token_latency);
  }
  page.histogram("vllm:request_time_per_output_token_seconds", "Decoding time a token.",
                 totals.time_per_output_token);
  page.histogram("vllm:e2e_request_latency_seconds", "Arrival to last token.", totals.request_time);
  page.histogram("vllm:request_queue_time_seconds", "Arrival to admission.", totals.queue_time);
  page.histogram("vllm:request_inference_time_seconds", "Admission to last token.", totals.inference_time);
  page.histogram("vllm:request_prefill_time_seconds", "Admission to first token.", totals.prefill_time);
  page.histogram("vllm:request_decode_time_seconds", "First token to last.", totals.decode_time);
  page.histogram("vllm:request_prompt_tokens", "Prompt lengths.", totals.prompt_length, context);
  for (const char* name : {"vllm:request_generation_tokens", "vllm:request_max_num_generation_tokens",
                           "vllm:max_num_generation_tokens"}) {
    page.histogram(name, "Reply lengths.", totals.output_length, context);
  }
  page.histogram("vllm:request_params_max_tokens", "Output limits asked for.", totals.max_tokens, context);
}

}  // namespace

std::string metrics_page(Model& model) {
  model.catch_up();
  const Settings& settings = model.settings();
  const Scheduler& scheduler = model.scheduler();
  Page page{settings.model_names.front()};
  add_state(page, scheduler, settings.scheduler);
  add_counters(page, scheduler.statistics(), settings.scheduler);
  add_histograms(page, scheduler.statistics(), static_cast<double>(settings.max_model_len));
  page.histogram("inferometer:token_lateness_seconds",
                 "How long after its deadline the simulator got to a token.", model.punctuality().lateness());
  return page.text();
}

}  // namespace inferometer::sim
