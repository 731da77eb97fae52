#include <array>

#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

using serving::left_out, serving::refused;

constexpr auto rows = std::to_array<serving::FlagRow>({
    {"--backend", "NAME", "openai",
     "openai, vllm, openai-chat, openai-responses, openai-audio, openai-embeddings, infinity-embeddings or "
     "vllm-rerank."},
    {"--dataset-name", "NAME", "random",
     "random, random-mm, random-rerank, prefix_repetition, sharegpt, custom, custom_image, custom_audio, hf, "
     "sonnet, spec_bench, speed_bench or timed_trace."},
    {"--input-len", "N", "", "In place of `--random-input-len`."},
    {"--output-len", "N", "", "In place of the dataset's own flag for the reply's length."},
    {"--random-range-ratio", "RATIO", "0",
     "Lengths vary by this share, up and down. JSON sets `input` and `output` apart."},
    {"--random-batch-size", "N", "1", "Inputs in an embeddings request, or documents in a rerank request."},
    refused("--no-reranker", "", "use --backend openai-embeddings with --dataset-name random"),
    {"--random-mm-base-items-per-request", "N", "1", "Images or videos in a request."},
    {"--random-mm-num-mm-items-range-ratio", "X", "0", "Their number varies by this share."},
    {"--random-mm-limit-mm-per-prompt", "JSON", R"({"image": 255, "video": 1})", "The most of each kind."},
    {"--random-mm-bucket-config", "DICT", "{(256, 256, 1): 0.5, (720, 1280, 1): 0.5}",
     "The weight of each height, width and number of frames."},
    refused("--random-mm-video-encode-fps", "X", "leave it out; generated videos have 10 frames a second"),
    {"--prefix-repetition-prefix-len", "N", "256", "Tokens in a prefix."},
    {"--prefix-repetition-suffix-len", "N", "256", "Tokens after it."},
    {"--prefix-repetition-num-prefixes", "N", "10", "Prefixes."},
    {"--prefix-repetition-output-len", "N", "128", "Tokens in a reply."},
    {"--custom-output-len", "N", "256", "Tokens in a reply; -1 takes each row's `output_tokens`."},
    {"--custom-ensure-client-side-data", "", "", "Changes nothing: local images are always sent inline."},
    {"--enable-multimodal-chat", "", "", "Changes nothing: media are always sent in a chat message."},
    {"--spec-bench-output-len", "N", "256", "Tokens in a reply."},
    {"--spec-bench-category", "NAME", "", "Takes only its rows."},
    {"--speed-bench-dataset-subset",
     "qualitative|throughput_1k|throughput_2k|throughput_8k|throughput_16k|throughput_32k", "qualitative",
     "The file in the dataset's folder."},
    {"--speed-bench-output-len", "N", "4096", "Tokens in a reply."},
    {"--speed-bench-category", "NAME", "", "Takes only its rows."},
    {"--hf-name", "NAME", "", "The hub's name for a local copy."},
    {"--no-stream", "", "", "Changes nothing: a dataset on the hub is read as it is needed."},
    {"--blazedit-min-distance", "X", "0", "Leaves out smaller edits."},
    {"--blazedit-max-distance", "X", "1", "Leaves out larger edits."},
    refused("--asr-min-audio-len-sec", "X", "list the clips to send in a custom_audio file"),
    refused("--asr-max-audio-len-sec", "X", "list the clips to send in a custom_audio file"),
    refused("--bfcl-categories", "NAMES",
            "save rows of `messages` and `tools`, and run inferometer --dataset FILE"),
    {"--timed-trace-chunk-hash-size", "N", "16", "The tokens that a hash id stands for."},
    {"--timed-trace-sec-multiplier", "X", "1", "Seconds in the trace's unit of time."},
    {"--timed-trace-label-timestamp", "NAME", "timestamp", "The trace's name for it."},
    {"--timed-trace-label-input-length", "NAME", "input_length", "The same."},
    {"--timed-trace-label-output-length", "NAME", "output_length", "The same."},
    {"--timed-trace-label-hash-ids", "NAME", "hash_ids", "The same."},
    {"--self-timed", "", "", "Follows the trace's times, which `--no-self-timed` replaces with the rate."},
    {"--no-oversample", "", "", "Sends no row twice."},
    {"--disable-shuffle", "", "", "Sends the rows in order."},
    {"--skip-chat-template", "", "", "Sends a completion's prompt as the row has it."},
    {"--chat-template-kwargs", "JSON", "", "Variables for that template."},
    {"--skip-tokenizer-init", "", "", "Asks for one token for each custom row, and reports no token times."},
    {"--ramp-up-strategy", "linear|exponential", "", "Raises the rate, request by request."},
    {"--ramp-up-start-rps", "N", "", "From this."},
    {"--ramp-up-end-rps", "N", "", "To this."},
    refused("--probe-request-rate", "X", "run a second inferometer beside this one, with --output-len 1"),
    {"--ready-check-timeout-sec", "N", "0", "Waits so long for the server."},
    {"--temperature", "X", "", "Sent if given."},
    {"--top-p", "X", "", "The same."},
    {"--top-k", "N", "", "The same."},
    {"--min-p", "X", "", "The same."},
    {"--frequency-penalty", "X", "", "The same."},
    {"--presence-penalty", "X", "", "The same."},
    {"--repetition-penalty", "X", "", "The same."},
    {"--extra-body", "JSON", "", "Added to each request."},
    {"--header", "KEY=VALUE...", "", "Sent with each request."},
    {"--request-id-prefix", "TEXT", "bench-{run}-", "Of each `x-request-id`."},
    {"--insecure", "", "", "Checks no certificate."},
    {"--lora-assignment", "random|round-robin", "random", "How a request gets its adapter."},
    {"--percentile-metrics", "NAMES", "",
     "Of ttft, tpot, itl, e2el, client_queue_time and e2el_including_client_queue. Default: the first "
     "three."},
    {"--metric-percentiles", "LIST", "99", "The percentiles to report."},
    {"--append-result", "", "", "Adds the result to its file."},
    {"--label", "TEXT", "", "Starts the file's name."},
    left_out("--plot-timeline", "", "every run's report.html has a timeline"),
    left_out("--timeline-itl-thresholds", "LIST", "every run's report.html has a timeline"),
    left_out("--plot-dataset-stats", "", "every run's report.html charts its lengths"),
});

}  // namespace

std::span<const serving::FlagRow> own_flags() { return rows; }

}  // namespace inferometer::compat::vllm
