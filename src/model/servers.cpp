#include "model/servers.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "base/word_list.hpp"
#include "model/metric_names.hpp"
#include "url/url.hpp"

namespace inferometer {
namespace {

using enum ApiType;

constexpr ApiSet classic{completion, chat};
constexpr ApiSet texts{completion, embeddings};
constexpr ApiSet every_api = ApiSet::all();

constexpr std::string_view router_paths = "/workers /list_workers";

void earlier_vllm(Server& row, Release release) {
  if (release == Release{0, 1}) return;  // What any build from source says, if it has no tags.
  if (release < Release{0, 35}) row.cache_salt = classic;  // The other APIs are tested from that release on.
  row.reads_guided = release < Release{0, 12};
  if (release < Release{0, 11}) row.other_style = ConstraintStyle::guided;
  if (release < Release{0, 10}) row.cache_salt = {};
}

constexpr auto vllm_names = std::to_array<MetricName>({
    {"requests", "request_success"},
    {"prompt_tokens", "prompt_tokens"},
    {"output_tokens", "generation_tokens"},
    {"prompt_tokens_cached", "prompt_tokens_cached"},
    {"prefix_cache_hits", "prefix_cache_hits gpu_prefix_cache_hits"},
    {"prefix_cache_queries", "prefix_cache_queries gpu_prefix_cache_queries"},
    {"external_prefix_cache_hits", "external_prefix_cache_hits"},
    {"external_prefix_cache_queries", "external_prefix_cache_queries"},
    {"mm_cache_hits", "mm_cache_hits"},
    {"mm_cache_queries", "mm_cache_queries"},
    {"num_preemptions", "num_preemptions"},
    {"corrupted_requests", "corrupted_requests"},
    {"queue_len", "num_requests_waiting"},
    {"num_requests_running", "num_requests_running"},
    {"num_requests_swapped", "num_requests_swapped"},
    {"kv_cache_usage_percentage", "kv_cache_usage_perc gpu_cache_usage_perc"},
    {"request_latency", "e2e_request_latency_seconds"},
    {"time_to_first_token", "time_to_first_token_seconds"},
    {"time_per_output_token", "request_time_per_output_token_seconds"},
    // Despite its name, the older one held each gap, not a request's mean.
    {"inter_token_latency", "inter_token_latency_seconds time_per_output_token_seconds"},
    {"request_queue_time", "request_queue_time_seconds"},
    {"request_inference_time", "request_inference_time_seconds"},
    {"request_prefill_time", "request_prefill_time_seconds"},
    {"request_decode_time", "request_decode_time_seconds"},
    {"kv_block_idle_before_evict", "kv_block_idle_before_evict_seconds"},
    {"kv_block_lifetime", "kv_block_lifetime_seconds"},
    {"kv_block_reuse_gap", "kv_block_reuse_gap_seconds"},
    {"request_prompt_tokens", "request_prompt_tokens"},
    {"request_generation_tokens", "request_generation_tokens"},
    {"request_max_num_generation_tokens", "request_max_num_generation_tokens max_num_generation_tokens"},
    {"request_params_n", "request_params_n"},
    {"request_params_max_tokens", "request_params_max_tokens"},
    {"request_prefill_kv_computed_tokens", "request_prefill_kv_computed_tokens"},
    {"iteration_tokens", "iteration_tokens_total"},
});
constexpr MetricNames vllm_metrics{.prefix = "vllm:", .model_label = "model_name", .names = vllm_names};

constexpr auto sglang_names = std::to_array<MetricName>({
    {"requests", "e2e_request_latency_seconds_count"},
    {"prompt_tokens", "prompt_tokens"},
    {"output_tokens", "generation_tokens"},
    {"prompt_tokens_cached", "cached_tokens"},
    {"num_preemptions", "num_retracted_requests"},
    // The total has no priority, and stands beside each priority's share.
    {.measure = "queue_len", .names = "num_queue_reqs", .label = "priority"},
    {.measure = "num_requests_running", .names = "num_running_reqs", .label = "priority"},
    {"kv_cache_usage_percentage", "token_usage"},
    {"request_latency", "e2e_request_latency_seconds"},
    {"time_to_first_token", "time_to_first_token_seconds"},
    {"time_per_output_token", "request_time_per_output_token_seconds time_per_output_token_seconds"},
    {"inter_token_latency", "inter_token_latency_seconds"},
    {"request_queue_time", "queue_time_seconds"},
    {"request_prompt_tokens", "prompt_tokens_histogram"},
    {"request_generation_tokens", "generation_tokens_histogram"},
});
constexpr MetricNames sglang_metrics{.prefix = "sglang:",
                                     .enabled_by = "--enable-metrics",
                                     .model_label = "model_name",
                                     .rank_labels = "pp_rank tp_rank moe_ep_rank",
                                     .names = sglang_names};

constexpr auto trtllm_names = std::to_array<MetricName>({
    {"requests", "request_success"},
    {"prompt_tokens", "prompt_tokens"},
    {"output_tokens", "generation_tokens"},
    {"prompt_tokens_cached", "prompt_cached_tokens"},
    {"queue_len", "num_requests_waiting"},
    {"num_requests_running", "num_requests_running"},
    {"kv_cache_usage_percentage", "kv_cache_utilization"},
    {"request_latency", "e2e_request_latency_seconds"},
    {"time_to_first_token", "time_to_first_token_seconds"},
    {"time_per_output_token", "time_per_output_token_seconds"},
    {"request_queue_time", "request_queue_time_seconds"},
    {"request_inference_time", "request_inference_time_seconds"},
    {"request_prefill_time", "request_prefill_time_seconds"},
    {"request_decode_time", "request_decode_time_seconds"},
});
constexpr MetricNames trtllm_metrics{.prefix = "trtllm_",
                                     .path = "/prometheus/metrics",
                                     .enabled_by = "return_perf_metrics",
                                     .model_label = "model_name",
                                     .names = trtllm_names};

constexpr auto dynamo_names = std::to_array<MetricName>({
    {.measure = "requests", .names = "requests", .label = "status", .value = "success"},
    {"prompt_tokens", "input_sequence_tokens_sum"},
    {"output_tokens", "output_tokens"},
    {"prompt_tokens_cached", "cached_tokens_sum"},
    {"queue_len", "queued_requests"},
    {.measure = "num_requests_running",
     .names = "active_requests inflight_requests",
     .minus = "queued_requests"},
    {"request_latency", "request_duration_seconds"},
    {"time_to_first_token", "time_to_first_token_seconds"},
    {"inter_token_latency", "inter_token_latency_seconds"},
    {"request_prompt_tokens", "input_sequence_tokens"},
    {"request_generation_tokens", "output_sequence_tokens"},
});
constexpr MetricNames dynamo_metrics{
    .prefix = "dynamo_frontend_", .model_label = "model", .names = dynamo_names};

constexpr auto tgi_names = std::to_array<MetricName>({
    {"requests", "request_success"},
    {"prompt_tokens", "request_input_length_sum"},
    {"output_tokens", "request_generated_tokens_sum"},
    {"queue_len", "queue_size"},
    {"num_requests_running", "batch_current_size"},
    {"request_latency", "request_duration"},
    {"time_per_output_token", "request_mean_time_per_token_duration"},
    {"request_queue_time", "request_queue_duration"},
});
constexpr MetricNames tgi_metrics{.prefix = "tgi_", .names = tgi_names};

constexpr auto llamacpp_names = std::to_array<MetricName>({
    {.measure = "prompt_tokens", .names = "prompt_tokens", .plus = "prompt_tokens_cached"},
    {"output_tokens", "tokens_predicted"},
    {"prompt_tokens_cached", "prompt_tokens_cached"},
    {"queue_len", "requests_deferred"},
    {"num_requests_running", "requests_processing"},
});
constexpr MetricNames llamacpp_metrics{
    .prefix = "llamacpp:", .enabled_by = "--metrics", .names = llamacpp_names};

constexpr std::array rows{
    Server{.type = ServerType::vllm,
           .title = "vLLM",
           .owners = "vllm",
           .about_path = "/version",
           .router_paths = router_paths,
           .as_of = earlier_vllm,
           .ignore_eos = {completion, chat, responses},
           .min_tokens = {anthropic_messages},
           .token_ids = texts,
           .add_special_tokens = texts,
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = every_api,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .overload_status = 503,
           .metrics = &vllm_metrics},
    Server{.type = ServerType::sglang,
           .title = "SGLang",
           .owners = "sglang",
           .about_path = "/get_server_info",
           .limits_path = "/get_server_info",
           .router_paths = router_paths,
           .ignore_eos = {completion, chat, sglang_generate},
           .token_ids = {completion, embeddings, sglang_generate},
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = {completion, chat, anthropic_messages, responses, sglang_generate},
           .least_reply_room = 7,
           .adapter_field = AdapterField::after_colon,
           .adapters = {completion, chat, anthropic_messages, embeddings, sglang_generate},
           .schema_style = ConstraintStyle::sglang,
           .other_style = ConstraintStyle::sglang,
           .overload_status = 503,
           .metrics = &sglang_metrics},
    Server{.type = ServerType::trtllm,
           .title = "TensorRT-LLM",
           .owners = "tensorrt_llm",
           .about_path = "/version",
           .ignore_eos = classic,
           .token_ids = texts,
           .add_special_tokens = {completion},
           .chunk_counts = ChunkCounts::continuous_usage,
           .cache_salt = {chat},
           .adapter_field = AdapterField::lora_request,
           .adapters = classic,
           .lists_adapters = false,
           .other_style = ConstraintStyle::trtllm,
           .metrics = &trtllm_metrics},
    // It takes `cache_salt`, but not every engine behind it heeds that.
    Server{.type = ServerType::dynamo,
           .title = "Dynamo",
           .owners = "nvidia",
           .ignore_eos = classic,
           .token_ids = texts,
           .chunk_counts = ChunkCounts::continuous_usage,
           .adapters = every_api,
           .other_style = ConstraintStyle::guided,
           .reads_guided = true,
           .overload_status = 529,
           .metrics = &dynamo_metrics},
    Server{.type = ServerType::tgi,
           .title = "TGI",
           .about_path = "/info",
           .telltale_key = "max_total_tokens",
           .limits_path = "/info",
           .adapters = classic,
           .lists_adapters = false,
           .schema_style = ConstraintStyle::tgi,
           .other_style = ConstraintStyle::tgi,
           .drops_constraints = {completion},
           .metrics = &tgi_metrics},
    Server{.type = ServerType::llamacpp,
           .title = "llama.cpp",
           .owners = "llamacpp",
           .limits_path = "/props",
           .own_limit_key = "n_predict",
           .ignore_eos = classic,
           .token_ids = texts,
           .chunk_counts = ChunkCounts::timings,
           .adapter_field = AdapterField::lora_ids,
           .adapters = classic,
           .lists_adapters = false,
           .adapters_path = "/lora-adapters",
           .schema_style = ConstraintStyle::llamacpp,
           .other_style = ConstraintStyle::llamacpp,
           .metrics = &llamacpp_metrics},
    Server{.type = ServerType::ollama,
           .title = "Ollama",
           .owners = "library ollama",
           .about_path = "/api/version",
           .telltale_key = "version",
           .limits_path = "/api/ps",
           .other_chat_limit_key = {},
           .wraps_completions = true,
           .adapters = every_api,
           .drops_constraints = {completion},
           .overload_status = 503},
    Server{.type = ServerType::openai,
           .title = "OpenAI",
           .owners = "system openai-internal",
           .url_marks = "api.openai.com",
           .usual_api = chat,
           .chat_limit_key = "max_completion_tokens",
           .other_chat_limit_key = "max_tokens",
           .token_ids = texts,
           .adapters = every_api},
    Server{.type = ServerType::azure,
           .title = "Azure OpenAI",
           .listed_key = "lifecycle_status",
           .url_marks = "openai.azure.com cognitiveservices.azure.com services.ai.azure.com",
           .usual_api = chat,
           .api_path = "/openai/v1",
           .model_path = "/openai/deployments/",
           .key_header = "api-key",
           .chat_limit_key = "max_completion_tokens",
           .other_chat_limit_key = "max_tokens",
           .token_ids = texts,
           .adapters = every_api},
    Server{.type = ServerType::anthropic,
           .title = "Anthropic",
           .listed_key = "created_at",
           .url_marks = "api.anthropic.com",
           .usual_api = anthropic_messages,
           .key_header = "x-api-key",
           .drops_constraints = {chat},
           .overload_status = 529},
    Server{.type = ServerType::gemini,
           .title = "Gemini",
           .owners = "google",
           .url_marks = "generativelanguage.googleapis.com aiplatform.googleapis.com /v1beta/openai",
           .usual_api = chat,
           .api_path = "/v1beta/openai",
           .adapters = every_api,
           .overload_status = 503},
    Server{.type = ServerType::openrouter,
           .title = "OpenRouter",
           .listed_key = "top_provider",
           .url_marks = "openrouter.ai",
           .usual_api = chat,
           .api_path = "/api/v1"},
    // Most often a gateway in front of vLLM or SGLang, which hands on the fields that it does not know.
    Server{.type = ServerType::generic,
           .title = "an OpenAI-style server",
           .ignore_eos = classic,
           .token_ids = texts,
           .add_special_tokens = texts,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .reads_guided = true,
           .overload_status = 503},
    Server{.type = ServerType::sim,
           .title = "inferometer's simulator",
           .owners = "inferometer",
           .ignore_eos = {completion, chat, sglang_generate},
           .token_ids = {completion, embeddings, sglang_generate},
           .add_special_tokens = {completion},
           .cache_salt = every_api,
           .adapters = every_api,
           .other_style = ConstraintStyle::structured_outputs,
           .reads_guided = true,
           .overload_status = 503},
};
static_assert(rows.size() == names_of(ServerType{}).size());

}  // namespace

std::span<const Server> servers() { return rows; }

const Server& server_of(ServerType type) { return *std::ranges::find(rows, type, &Server::type); }

Server answering(const ServerPlan& server) {
  if (!server.identity) return server_of(server.type);
  Server row = server_of(server.identity->type);
  const std::string& version = server.identity->version;
  const char* const end = version.data() + version.size();
  Release release;
  const auto [dot, error] = std::from_chars(version.data(), end, release.major);
  if (row.as_of != nullptr && error == std::errc{} && dot != end &&
      std::from_chars(dot + 1, end, release.minor).ec == std::errc{})
    row.as_of(row, release);
  return row;
}

std::optional<ServerType> hosted_at(std::string_view url) {
  const UrlParts parts = split_url(url);
  const std::string host = '.' + lower_case(split_authority(parts.authority).host);
  for (const Server& row : rows) {
    if (!row.model_path.empty() && parts.path.find(row.model_path) != npos) return row.type;
    for (const std::string_view mark : items_of(row.url_marks)) {
      const bool ends_host =
          host.ends_with(mark) && std::string_view{".-"}.find(host[host.size() - mark.size() - 1]) != npos;
      if (mark.starts_with('/') ? parts.path.find(mark) != npos : ends_host) return row.type;
    }
  }
  return std::nullopt;
}

std::string describe(const ServerIdentity& identity) {
  std::string text{server_of(identity.type).title};
  if (!identity.version.empty()) text += ' ' + identity.version;
  return identity.is_routed ? text + " behind a router" : text;
}

}  // namespace inferometer
