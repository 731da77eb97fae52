#include <array>

#include "compat/sglang/sglang.hpp"

namespace inferometer::compat::sglang {
namespace {

using serving::refused;

constexpr auto rows = std::to_array<serving::FlagRow>({
    {"--backend", "NAME", "sglang",
     "sglang or sglang-native for `/generate`; sglang-oai, vllm or lmdeploy, each also with `-chat`; "
     "sglang-embedding or vllm-embedding."},
    {"--host", "HOST", "0.0.0.0", "The server's host."},
    {"--port", "N", "", "Its port. Default: the backend's usual one."},
    {"--ready-check-timeout-sec", "N", "60", "Waits so long for the server."},
    {"--dataset-name", "NAME", "sharegpt",
     "sharegpt, custom, openai, random, random-ids, generated-shared-prefix, image, mooncake, longbench_v2 "
     "or "
     "speed-bench."},
    {"--seed", "N", "42", "Fixes the lengths and the times."},
    {"--random-output-len", "N", "1024", "Tokens in a random prompt's reply."},
    {"--random-range-ratio", "X", "0", "Lengths are from this share of theirs up to all of it."},
    {"--tokenize-prompt", "", "", "Sends token ids."},
    {"--apply-chat-template", "", "", "Renders the chat template around a row's prompt."},
    {"--sharegpt-output-len", "N", "", "In place of each reply's own length."},
    {"--sharegpt-context-len", "N", "", "Leaves out longer rows."},
    {"--prompt-suffix", "TEXT", "", "Added to each row's prompt."},
    {"--speed-bench-category", "low_entropy|mixed|high_entropy", "", "Takes only its rows."},
    {"--speed-bench-output-len", "N", "512", "Tokens in a reply."},
    {"--image-count", "N", "1", "Images in a request."},
    {"--random-image-count", "", "", "From 1 to that many."},
    {"--image-resolution", "SIZE", "1080p", "4k, 1080p, 720p, 360p or HEIGHTxWIDTH."},
    {"--image-format", "jpeg|png|webp", "jpeg", "Their encoding."},
    {"--image-content", "random|blank", "random", "What they show."},
    {"--gsp-num-groups", "N", "64", "Groups that share a prefix."},
    {"--gsp-prompts-per-group", "N", "16", "Prompts in each."},
    {"--gsp-system-prompt-len", "N", "2048", "Tokens in a prefix."},
    {"--gsp-question-len", "N", "128", "Tokens after it."},
    {"--gsp-output-len", "N", "256", "Tokens in a reply."},
    {"--gsp-range-ratio", "X", "1", "As `--random-range-ratio`."},
    {"--gsp-num-turns", "N", "1", "Turns in each conversation, on a chat backend."},
    {"--gsp-ordered", "", "", "Sends group after group."},
    {"--gsp-group-distribution", "uniform|zipf", "uniform", "How prompts are shared among the groups."},
    {"--gsp-zipf-alpha", "X", "", "The exponent of `zipf`."},
    {"--gsp-fast-prepare", "", "", "Changes nothing: prompts are made as they are needed."},
    refused("--gsp-send-routing-key", "", "api.session_id_header_key sends a key for each conversation"),
    {"--mooncake-slowdown-factor", "X", "1", "Stretches the trace's times."},
    {"--mooncake-num-rounds", "N", "1", "Only 1."},
    {"--mooncake-workload", "mooncake|conversation|synthetic|toolagent", "conversation",
     "Changes nothing: `--dataset-path` names the trace."},
    {"--use-trace-timestamps", "", "", "Changes nothing: a trace's times are always used."},
    refused("--dataset-offset", "N", "inferometer replays agents with data.type otel_trace_replay"),
    refused("--agentic-max-turns", "N", "inferometer replays agents with data.type otel_trace_replay"),
    {"--warmup-requests", "N", "1", "Requests to send first, unmeasured."},
    {"--flush-cache", "", "", "Empties the server's cache after them."},
    {"--flush-cache-timeout", "X", "60", "Seconds that SGLang may wait to do so."},
    {"--admin-api-key", "KEY", "", "The key for that."},
    {"--disable-stream", "", "", "Asks for whole replies."},
    {"--disable-ignore-eos", "", "", "Lets replies end early."},
    {"--temperature", "X", "0", "Sent with each request."},
    {"--top-p", "X", "1", "Sent if it is under 1."},
    {"--extra-request-body", "JSON", "", "Added to each request."},
    {"--header", "KEY=VALUE...", "", "Sent with each request."},
    {"--return-logprob", "", "", "Asks `/generate` for log probabilities."},
    {"--top-logprobs-num", "N", "0", "Of so many tokens."},
    {"--token-ids-logprob", "N...", "", "Of these tokens."},
    {"--logprob-start-len", "N", "-1", "From this place in the prompt."},
    {"--return-routed-experts", "", "", "Asks `/generate` for them."},
    {"--fake-prefill", "", "", "For a decode server without its prefill server."},
    {"--lora-name", "NAME...", "", "Adapters that share the requests."},
    {"--lora-request-distribution", "uniform|distinct|skewed", "uniform", "How they share them."},
    {"--lora-zipf-alpha", "X", "1.5", "Under `skewed`, each gets this many times more than the next."},
    {"--profile-activities", "NAME...", "", "For the profiler. Default: CPU GPU."},
    {"--profile-start-step", "N", "", "The same."},
    {"--profile-steps", "N", "", "The same."},
    {"--profile-num-steps", "N", "", "The same."},
    {"--profile-by-stage", "", "", "The same."},
    {"--profile-stages", "NAME...", "", "The same."},
    {"--profile-output-dir", "DIR", "", "The same."},
    {"--profile-prefix", "TEXT", "", "The same."},
    {"--pd-separated", "", "", "Profiles the workers named next, and not the server."},
    {"--profile-prefill-url", "URL...", "", "Prefill workers."},
    {"--profile-decode-url", "URL...", "", "Decode workers."},
    {"--output-file", "FILE", "", "The file that the result is added to."},
    {"--output-details", "", "", "With each request's times and text."},
    {"--tag", "TEXT", "", "Kept in the result."},
    {"--cache-report", "", "", "Also reports the cached tokens."},
    refused("--steady-state-concurrency-ratio", "X", "every run's report.html has its sustained throughput"),
    refused("--plot-throughput", "", "every run's report.html has a timeline"),
    refused("--print-requests", "", "--report.request_lifecycle.per_request true saves them"),
    {"--rust-client", "", "", "Changes nothing."},
    {"--rust-worker-threads", "N", "", "I/O threads."},
});

}  // namespace

std::span<const serving::FlagRow> own_flags() { return rows; }

}  // namespace inferometer::compat::sglang
