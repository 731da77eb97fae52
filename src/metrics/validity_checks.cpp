#include "metrics/validity_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "metrics/hit_rates.hpp"
#include "metrics/targets.hpp"
#include "model/dialect.hpp"

namespace inferometer::metrics {
namespace {

// In seconds. Any shared machine stalls a process for tens of milliseconds, which must pass unremarked.
constexpr double long_stall = 0.25;
constexpr double freeze = 0.5;
constexpr double shortest_steady_stage = 1;

template <class... Arguments>
Finding reason(bool invalid, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return Reason{invalid ? Verdict::invalid : Verdict::warning,
                fmt::format(format, std::forward<Arguments>(arguments)...)};
}

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string some_of(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{} of {}", with_commas(part), count_of(whole, "request"));
}

std::string time_text(double seconds) {
  return describe_duration(from_seconds(std::clamp(seconds, 0.0, max_seconds)));
}

double longest(const Figures& figures, Measured auto quantity) {
  return figures.stats[quantity] ? figures.stats[quantity]->max : 0;
}

double median(const Figures& figures, Measured auto quantity) {
  return figures.stats[quantity] ? figures.stats[quantity]->percentiles.at(50) : 0;
}

bool is_open_loop(const StageEvidence& stage) {
  if (stage.plan.sessions) return stage.plan.sessions->rate.has_value();
  return stage.info.load.type != LoadType::concurrent;
}

// Among many small parts, one would pass the share by chance.
bool is_grave(const StageEvidence& stage, std::uint64_t count, std::uint64_t whole, double share = 0.1) {
  return ratio(count, whole) > share && (!stage.is_part || count >= 3);
}

Finding records_missing(const StageEvidence& stage) {
  if (stage.result) return std::nullopt;
  return reason(true,
                "The run was killed or its log is incomplete. Slow requests are the likeliest to be missing, "
                "so the results may look too good. Run again.");
}

// Follows "as".
std::string_view cause_of_early_end(const StageResult& result) {
  constexpr auto stop_reasons = name_list("load.until_precise was met", "the server was overloaded",
                                          "it could no longer meet its targets",
                                          "replies took longer than load.stage_teardown_grace_seconds");
  constexpr auto statuses =
      name_list("", "it was interrupted", "its time ran out", "a circuit breaker opened");
  static_assert(stop_reasons.size() == names_of(StopReason{}).size() &&
                statuses.size() == names_of(Status{}).size());
  return result.stop_reason ? stop_reasons.at(static_cast<std::size_t>(*result.stop_reason))
                            : statuses.at(static_cast<std::size_t>(result.status));
}

Finding cut_short(const StageEvidence& stage) {
  if (!stage.result || stage.result->status == Status::completed) return std::nullopt;
  if (stage.result->status == Status::interrupted && shard_missing(stage)) return std::nullopt;
  const auto& counts = stage.figures.counts;
  return reason(
      false,
      "The stage ended early, as {}. The latencies leave out {} then in flight. Let it run to its end.",
      cause_of_early_end(*stage.result),
      count_of(counts[Count::cancelled] - counts[Count::cancelled_on_purpose], "request"));
}

Finding client_out_of_sockets(const StageEvidence& stage) {
  const Figures& figures = stage.figures;
  const std::uint64_t lacked = figures.counts[Count::lacked_socket];
  if (lacked == 0) return std::nullopt;
  return reason(ratio(lacked, figures.requests()) > 0.01,
                "The client had no free port or file descriptor for {}, of which {} failed; the others' "
                "latencies include the wait. The server is not at fault. Raise ulimit -n, widen "
                "net.ipv4.ip_local_port_range, or lower the load.",
                some_of(lacked, figures.requests()),
                with_commas(figures.counts[Count::client_limit_failures]));
}

// Hundreds of handshakes can fill a core by themselves, and more CPUs are then not the first remedy.
std::string handshake_advice(const StageEvidence& stage) {
  const std::uint64_t handshakes = stage.figures.samples(Quantity::tls_time);
  if (handshakes < 100) return {};
  return fmt::format(" It also made {} TLS handshakes, which {} makes before the stage.",
                     with_commas(handshakes),
                     stage.info.report.advice("open_connections", "load.open_connections"));
}

Finding client_cpu(const StageEvidence& stage) {
  if (!stage.result || !stage.result->busiest_thread_cpu) return std::nullopt;
  const double elapsed = to_seconds(stage.result->end - stage.result->start);
  if (elapsed < shortest_steady_stage) return std::nullopt;
  const double busy = to_seconds(*stage.result->busiest_thread_cpu) / elapsed;
  if (busy <= 0.8) return std::nullopt;
  return reason(busy > 0.95,
                "An I/O thread of the client was busy {:.0f}% of the time, so the client may have set the "
                "pace. Raise load.num_workers, or use a machine with more CPUs.{}",
                100 * busy, handshake_advice(stage));
}

Finding client_late(const StageEvidence& stage) {
  const Figures& figures = stage.figures;
  const double worst = longest(figures, Quantity::client_delay);
  const double usual = median(figures, Quantity::client_delay);
  const bool often = ratio(figures.counts[Count::late], figures.requests()) > 0.05;
  const bool steadily = figures.windows.all >= shortest_steady_stage && usual > 0.01 &&
                        usual > 0.1 * median(figures, Metric::request_latency);
  if (worst < long_stall && !often && !steadily) return std::nullopt;
  return reason(
      is_open_loop(stage) && worst >= freeze,
      "The client started requests up to {} late (median {}), so the server did not get the load asked for. "
      "Give the client idle CPUs, or lower the load.{}",
      time_text(worst), time_text(usual), handshake_advice(stage));
}

Finding client_stalled(const StageEvidence& stage) {
  constexpr std::string_view advice = "Give the client idle CPUs, or raise load.num_workers.";
  const auto& counts = stage.figures.counts;
  if (const double worst = longest(stage.figures, Quantity::loop_lag); worst >= freeze) {
    return reason(is_open_loop(stage),
                  "The client read nothing for up to {}, so what came meanwhile was timed late. {}",
                  time_text(worst), advice);
  }
  if (stage.figures.windows.all < shortest_steady_stage) return std::nullopt;
  if (const double merged = ratio(counts[Count::gaps_merged], counts[Count::token_gaps]); merged > 0.25) {
    return reason(
        false,
        "The client read too late to time {:.0f}% of the gaps between tokens, so ITL percentiles are "
        "not exact. {}",
        100 * merged, advice);
  }
  const std::uint64_t blurred = counts[Count::blurred_ttfts];
  if (blurred < 10 || ratio(blurred, counts[Count::successes]) <= 0.01) return std::nullopt;
  return reason(false,
                "The client's own delays added over 1 ms to the TTFT of {}, so its p99 may be too high. {}",
                some_of(blurred, counts[Count::successes]), advice);
}

Finding capped(const StageEvidence& stage) {
  const std::string advice = stage.info.report.advice(
      "max_in_flight", "Raise or remove load.worker_max_concurrency and load.worker_max_tcp_connections.");
  // Requests that are all due at once are meant to wait.
  if (stage.info.load.all_at_once) return std::nullopt;
  const auto& cap = stage.info.load.max_in_flight;
  if (cap && stage.plan.concurrency > cap) {
    return reason(false, "A limit kept the requests in flight to {}, not the {} asked for. {}", *cap,
                  *stage.plan.concurrency, advice);
  }
  const std::uint64_t held = stage.figures.samples(Quantity::held_delay);
  const double part = ratio(held, stage.figures.requests());
  const double worst = longest(stage.figures, Quantity::held_delay);
  if (part <= 0.01 && worst < freeze) return std::nullopt;
  if (!cap && stage.plan.sessions) {
    return reason(
        part > 0.1,
        "{} belong to sessions that had to wait for a place, so fewer started than session_rate asks "
        "for. Raise concurrent_sessions, or lower the rate.",
        some_of(held, stage.figures.requests()));
  }
  if (!cap && stage.info.has_sessions) {
    return reason(part > 0.1,
                  "{} had to wait for the reply or the think time before them, so the server got less than "
                  "the rate asked for. Use more conversations, or lower the rate.",
                  some_of(held, stage.figures.requests()));
  }
  return reason(part > 0.1 && worst >= freeze,
                "The limit on requests in flight held back {}, for up to {}, which TTFT and request latency "
                "leave out. {}",
                some_of(held, stage.figures.requests()), time_text(worst), advice);
}

Finding many_failures(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  const std::uint64_t failed = counts[Count::failures] - counts[Count::client_limit_failures];
  const double part = ratio(failed, stage.figures.attempts());
  if (part <= 0.01) return std::nullopt;
  const auto allowed = stage.info.load.search ? failures_allowed_by(targets_of(stage.info.report)) : 0;
  return reason(is_grave(stage, failed, stage.figures.attempts(), std::max(allowed.value_or(0), 0.1)),
                "{} failed, and the latencies cover only the rest. Fix the cause that the failures name, or "
                "lower the load.",
                some_of(failed, stage.figures.attempts()));
}

Finding throttled(const StageEvidence& stage) {
  const Figures& figures = stage.figures;
  const std::uint64_t retried = figures.counts[Count::retried_requests];
  if (retried > 0 && !figures.stats[Quantity::retry_wait] && stage.info.load.retry.rate_limited > 0) {
    return reason(
        false,
        "The run may have been throttled: {} had to be sent again. Their records do not say for how "
        "long they waited, so their latencies include it.",
        some_of(retried, figures.requests()));
  }
  const std::uint64_t refused = figures.counts[Count::throttled_requests];
  if (refused == 0) return std::nullopt;
  return reason(
      false,
      "The run was throttled: the server turned away {}, which were sent again after a median of {} "
      "(at most {}). TTFT and request latency leave those waits out. Lower the load, or raise the "
      "server's limit.",
      some_of(refused, figures.requests()), time_text(median(figures, Quantity::retry_wait)),
      time_text(longest(figures, Quantity::retry_wait)));
}

// A server that is slow to shake hands may be queueing there, which its TTFT would then not show.
Finding slow_handshakes(const StageEvidence& stage) {
  const Figures& figures = stage.figures;
  const std::uint64_t waited = figures.samples(Quantity::tls_time);
  const double worst = longest(figures, Quantity::tls_time) + longest(figures, Quantity::connect_time);
  if (ratio(waited, figures.requests()) <= 0.05 || worst < freeze) return std::nullopt;
  return reason(
      false,
      "{} waited up to {} for a TLS connection, and so reached the server late. TTFT and "
      "request latency leave that wait out. Check that the server keeps connections open, and is not "
      "short of CPU.",
      some_of(waited, figures.requests()), time_text(worst));
}

Finding few_samples(const StageEvidence& stage) {
  const std::uint64_t successes = stage.figures.counts[Count::successes];
  if (successes == 0)
    return reason(true,
                  "No request succeeded, so there are no latencies. Check the server and the failures.");
  if (!is_thin(95, successes)) return std::nullopt;
  return reason(false, "Only {} succeeded. Send at least 20 for a p95, and 100 for a p99.",
                count_of(successes, "request"));
}

Finding overloaded(const StageEvidence& stage) {
  const bool by_ttft = keeps_growing(stage.ttft);
  const bool was_stopped = stage.result != nullptr && stage.result->stop_reason == StopReason::overloaded;
  // Conversations that take turns all grow longer together, and so slower, with no queue.
  const bool grows_anyway = stage.info.has_sessions && !stage.plan.sessions;
  if (!is_open_loop(stage) || grows_anyway || (!by_ttft && !keeps_growing(stage.latency))) {
    return was_stopped ? reason(false, "The server's queue kept growing. Lower the rate.") : std::nullopt;
  }
  const Trend::Quarters& quarters = by_ttft ? stage.ttft : stage.latency;
  return reason(false,
                "The server's queue was still growing: mean {} rose from {} in the first quarter of the "
                "requests to {} in the last, so the latencies depend on how long the stage ran. Lower the "
                "rate to measure a steady state.",
                by_ttft ? "TTFT" : "latency", time_text(quarters.front().mean()),
                time_text(quarters.back().mean()));
}

Finding prompts_truncated(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  const double lost = stage.figures.tokens[Tokens::prompt_truncated].ratio();
  if (lost < 0.002) return std::nullopt;
  return reason(
      lost > 0.1 || is_grave(stage, counts[Count::prompts_truncated], counts[Count::successes]),
      "The server counted far fewer prompt tokens than were sent for {}, and so missed {:.0f}% of "
      "all. It may cut prompts to its context length: raise that, or shorten them. Otherwise, check "
      "that --tokenizer names the served model's.",
      some_of(counts[Count::prompts_truncated], counts[Count::successes]), 100 * lost);
}

Finding empty_replies(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  if (ratio(counts[Count::empty_replies], counts[Count::successes]) <= 0.01) {
    if (ratio(counts[Count::textless_replies], counts[Count::successes]) <= 0.5) return std::nullopt;
    return reason(
        false,
        "The replies to {} had tokens but no text. Check that the model generates more than special tokens.",
        some_of(counts[Count::textless_replies], counts[Count::successes]));
  }
  return reason(
      is_grave(stage, counts[Count::empty_replies], counts[Count::successes]),
      "The replies to {} were empty, so latency and requests a second look too good. Check that the "
      "server generates, and that it honours ignore_eos.",
      some_of(counts[Count::empty_replies], counts[Count::successes]));
}

Finding usage_missing(const StageEvidence& stage) {
  const std::uint64_t successes = stage.figures.counts[Count::successes];
  const std::uint64_t counted = stage.figures.samples(Metric::output_tokens);
  if (counted == 0 || ratio(successes - counted, successes) <= 0.01) return std::nullopt;
  return reason(
      false,
      "The replies to {} came without a token count, so their tokens are estimated from the others'. Name "
      "the model's tokenizer with --tokenizer.",
      some_of(successes - counted, successes));
}

Finding short_outputs(const StageEvidence& stage) {
  const double part = stage.figures.tokens[Tokens::output_missing].ratio();
  // A user who turns ignore_eos off has asked for replies that end by themselves.
  const bool turned_off =
      !stage.info.ignore_eos && dialect_of(stage.info.server_type, stage.info.api).forces_length();
  if (turned_off || part <= 0.05) return std::nullopt;
  return reason(false,
                "Replies had {:.0f}% fewer tokens than asked, so the load was lighter than planned. {}",
                100 * part,
                stage.info.ignore_eos
                    ? "Check that the server honours ignore_eos, and that prompt and reply fit its context."
                    : "This API has no ignore_eos: use one that has, or prompts that draw long replies.");
}

Finding long_outputs(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  if (ratio(counts[Count::output_above_limit], counts[Count::successes]) <= 0.05) return std::nullopt;
  return reason(
      false,
      "The server reports more output tokens than the limit for {}. Either it ignores the limit, so "
      "check server.type; or its count is wrong, and so are TPOT and token throughput.",
      some_of(counts[Count::output_above_limit], counts[Count::successes]));
}

Finding token_count_mismatch(const StageEvidence& stage) {
  const auto& tokens = stage.figures.tokens;
  // A chat template always adds tokens.
  const double above =
      adds_template(stage.info.server_type, stage.info.api) ? 0 : tokens[Tokens::prompt_above_ours].ratio();
  const double below = tokens[Tokens::prompt_below_ours].ratio() - tokens[Tokens::prompt_truncated].ratio();
  const double prompts = above + std::max(below, 0.0);
  const double replies = tokens[Tokens::output_disputed].ratio();
  const bool of_prompts = prompts > 0.05;
  if (!of_prompts && replies <= 0.1) return std::nullopt;
  return reason(false,
                "The server's and the client's token counts of {} differ by {:.0f}%; the results use the "
                "server's. Check that --tokenizer names the served model's{}.",
                of_prompts ? "prompts" : "replies", 100 * (of_prompts ? prompts : replies),
                of_prompts ? "" : "; if it does, the replies hold tokens that have no text");
}

Finding not_streamed(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  if (!stage.info.streaming || ratio(counts[Count::without_chunks], counts[Count::successes]) <= 0.01)
    return std::nullopt;
  return reason(false,
                "A stream was asked for, but the replies to {} came whole or showed no text, so they have no "
                "TTFT, TPOT or ITL. Check that the server and any proxy stream.",
                some_of(counts[Count::without_chunks], counts[Count::successes]));
}

Finding chunks_buffered(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  const double part = ratio(counts[Count::gaps_buffered], counts[Count::token_gaps]);
  if (part <= 0.5) return std::nullopt;
  return reason(false,
                "{:.0f}% of the tokens came together with the one before, so ITL says little and TTFT may be "
                "late. Rely on request latency, or turn off buffering in the server and any proxy.{}",
                100 * part,
                traits_of(stage.info.api).skips_textless_tokens
                    ? " This API also sends nothing for a token without text, which chat does."
                    : "");
}

Finding tokens_unseen(const StageEvidence& stage) {
  const auto& counts = stage.figures.counts;
  if (ratio(counts[Count::unpaced], counts[Count::successes]) <= 0.05) return std::nullopt;
  return reason(
      false,
      "For {}, the server's count of tokens does not fit what it streamed, as with hidden reasoning "
      "or tokens without text. They have no TPOT or ITL. Rely on request latency or ntpot, give the model's "
      "--tokenizer, or use the chat API.",
      some_of(counts[Count::unpaced], counts[Count::successes]));
}

constexpr auto checks = std::to_array<Check>({
    {shard_missing_code,
     shard_missing,
     {.meaning = "One of the processes that shared the load did not do its part.",
      .invalid = "A shard never started, died, stopped alone or lost records. The message names it.",
      .remedy = "Find the cause in that shard's log, and run again."},
     Scope::stage},
    {"one_shard",
     one_shard,
     {.meaning = "These reports cover a part of the run.",
      .warning = "They are those of one shard of several.",
      .remedy = "Read the merged reports, in the folder above."},
     Scope::stage},
    {"clocks_differ",
     clocks_differ,
     {.meaning = "The shards' machines disagree about the time, which makes rates less exact.",
      .warning = "Their clocks had to be matched, with an error of over 5% of the stage's length.",
      .remedy = "Set the clocks with NTP, or run for longer."},
     Scope::stage},
    {records_missing_code,
     records_missing,
     {.meaning = "The run was killed, or its log was damaged. Slow requests are the likeliest to be missing.",
      .invalid = "A stage's end, or some of its records, were lost.",
      .remedy = "Run again."},
     Scope::stage},
    {cut_short_code,
     cut_short,
     {.meaning = "A stage or the run ended early, so the latencies leave out the requests then in flight.",
      .warning = "Its status is not `completed`.",
      .remedy = "Deal with the cause that the message names, and let it run to its end."},
     Scope::stage},
    {"client_out_of_sockets",
     client_out_of_sockets,
     {.meaning = "This machine ran out of ports or file descriptors. The server is not at fault.",
      .warning = "A request waited or failed for lack of one.",
      .invalid = "Over 1% did.",
      .remedy = "Raise `ulimit -n`, widen `net.ipv4.ip_local_port_range`, or lower the load."},
     Scope::stage},
    {"client_cpu",
     client_cpu,
     {.meaning = "The client was so busy that it may have set the pace.",
      .warning = "An I/O thread was busy for over 80% of a stage of 1 s or more.",
      .invalid = "It was busy for over 95%.",
      .remedy = "Raise `load.num_workers`, use a machine with more CPUs, or share the load with `--shard`."},
     Scope::stage},
    {"client_late",
     client_late,
     {.meaning = "The client started requests after their planned time, so the server did not get the load "
                 "asked for. `ttft_from_due` and `request_latency_from_due` include that wait. A server that "
                 "is slow to accept connections is not held against the client.",
      .warning = "A request started 250 ms late; or over 5% started over 100 ms late; or, in a stage of 1 s "
                 "or more, the median delay is over both 10 ms and a tenth of the median latency.",
      .invalid = "A request of an open loop started 500 ms late.",
      .remedy = "Give the client idle CPUs, or lower the load. `inferometer selftest` shows what this "
                "machine can send."},
     Scope::stage},
    {"client_stalled",
     client_stalled,
     {.meaning = "The client read replies late, so some of their times are not exact. Tokens that came "
                 "together count against the client if it lagged by 1 ms or more, and by at least half of "
                 "the time that they took to gather; otherwise they count as `chunks_buffered`.",
      .warning = "A reply went unread for 500 ms. Or, in a stage of 1 s or more, late reads merged over 25% "
                 "of the gaps between tokens, or the client added over 1 ms and over 1% to the TTFT of over "
                 "1% of requests, and of at least ten.",
      .invalid = "A reply of an open loop went unread for 500 ms.",
      .remedy = "Give the client idle CPUs, or raise `load.num_workers`."},
     Scope::stage},
    {"capped",
     capped,
     {.meaning = "Requests waited in the client: for a limit on those in flight, or in a conversation for "
                 "the turn before. Only `ttft_from_due` and `request_latency_from_due` include that wait.",
      .warning = "Over 1% of requests were held, or one for 500 ms; or the limit is below a closed loop's "
                 "concurrency.",
      .invalid = "Over 10% were held, and one for 500 ms; for turns and sessions, over 10% alone.",
      .remedy = "Raise or remove `load.worker_max_concurrency` and `load.worker_max_tcp_connections`. For "
                "sessions, allow more at once, or lower the rate."},
     Scope::stage},
    {many_failures_code,
     many_failures,
     {.meaning = "Requests failed, and the latencies cover only the rest.",
      .warning = "Over 1% failed, leaving aside those that the client's own limits caused.",
      .invalid = "Over 10% did. A search allows what its targets do, and a sweep may end in overload.",
      .remedy = "Fix the cause that the `Failures` lines name, or lower the load."}},
    {"throttled",
     throttled,
     {.meaning = "The server turned requests away for a while. Only `ttft_from_due` and "
                 "`request_latency_from_due` include the wait.",
      .warning = "A request was sent again for that reason.",
      .remedy = "Lower the load, or raise the server's rate limit."}},
    {"slow_handshakes",
     slow_handshakes,
     {.meaning = "Requests waited for TLS connections, which TTFT and request latency leave out.",
      .warning = "Over 5% of requests waited for one, and one of them for 0.5 s.",
      .remedy = "Check that the server keeps connections open, and is not short of CPU."}},
    {few_samples_code,
     few_samples,
     {.meaning = "There are too few replies for percentiles. A p99 with too few samples does not by itself "
                 "lower the verdict.",
      .warning = "Under 20 requests succeeded.",
      .invalid = "None did.",
      .remedy = "Send more, with `--duration` or `--requests`: 20 for a p95, and 100 for a p99. If none "
                "succeeded, read the failures."}},
    {"overloaded",
     overloaded,
     {.meaning = "The server's queue kept growing, so the latencies depend on how long the stage ran. A "
                 "queue that grows slowly needs a longer stage to show.",
      .warning =
          "An open loop's TTFT or latency keeps growing. Successes are split into quarters by their start, "
          "each of five or more. The mean never falls; the last quarter's is 10% above the third's, and both "
          "twice the first's and 250 ms above it; and its shortest wait is 10% above the first's mean.",
      .remedy = "Lower the rate. `inferometer search` finds the highest that the server can take."}},
    {"cache_hits",
     cache_hits,
     {.meaning = "The server's prefix cache held more than this workload explains, so TTFT and throughput "
                 "look too good. Tokens that a chat template adds do not count. A server that reports no "
                 "cached tokens, in its replies or its metrics, never gives this code.",
      .warning = "The hit rate is over 10 points above what the workload implies.",
      .invalid = "It is over 50 points above, unless `--cache keep` asked for that.",
      .remedy = "Use `--cache fresh`, or follow the message."}},
    {"constraint_ignored",
     constraint_ignored,
     {.meaning =
          "The server did not keep to the structured output asked for, and may look faster than it is.",
      .warning = "A reply broke its constraint.",
      .invalid = "Over 5% of the checked replies did.",
      .remedy = "Use the `api.structured_output.style` that the server reads, and only keywords that it "
                "supports."}},
    {"replies_truncated",
     replies_truncated,
     {.meaning = "Structured replies reached the token limit before they were complete.",
      .warning = "Over 5% of the checked replies did.",
      .remedy = "Raise `--output-len`, or limit the lengths of the schema's strings and lists."}},
    {"replies_unchecked",
     replies_unchecked,
     {.meaning = "Structured replies could not be checked, so the server may have ignored the constraint.",
      .warning = "That is so of over 5% of them.",
      .remedy = "Read the examples in the reports, or simplify the constraint."}},
    {"prompts_truncated",
     prompts_truncated,
     {.meaning = "The server seems to cut prompts short, so it did less work than asked.",
      .warning = "It counted under 80% of a prompt's tokens, less 32; without a tokenizer, under 70% of the "
                 "lowest estimate. For a count that is a power of two, or one less, the shares are 97% and "
                 "87%. Together such prompts lost 0.2% of all tokens.",
      .invalid = "That is so of over 10% of the prompts, or of all their tokens.",
      .remedy = "Raise the server's context length, shorten the prompts, or name the served model's "
                "`--tokenizer`."}},
    {"empty_replies",
     empty_replies,
     {.meaning = "Replies held nothing, so latency and requests a second look too good.",
      .warning = "Over 1% of the successes had no token, or no text, reasoning or second chunk. Or over half "
                 "had tokens but no text.",
      .invalid = "Over 10% were of the first kind.",
      .remedy = "Check that the server generates text, and that it honours `ignore_eos`."}},
    {"usage_missing",
     usage_missing,
     {.meaning = "Some replies came without a token count. Totals and rates take each of their chunks to "
                 "hold as many tokens as the others'.",
      .warning = "Over 1% of the replies have no count, while others do.",
      .remedy = "Name the model's `--tokenizer`."}},
    {"short_outputs",
     short_outputs,
     {.meaning = "Replies were shorter than asked, so the load was lighter than planned. Tool calls and "
                 "structured replies do not count.",
      .warning = "Over 5% of the tokens asked for did not come, unless `server.ignore_eos` was turned off.",
      .remedy = "Check that the server honours `ignore_eos` on this API, and that prompt and reply fit its "
                "context."}},
    {"long_outputs",
     long_outputs,
     {.meaning = "The server ignores the token limit, or its count is wrong, and then so are TPOT and token "
                 "throughput.",
      .warning = "It reports more tokens than the limit for over 5% of the replies.",
      .remedy = "Check `server.type`, and the `usage` that the server sends."}},
    {"token_count_mismatch",
     token_count_mismatch,
     {.meaning = "The server and the client count tokens differently, and the results use the server's "
                 "count. Two tokens a request, a chat template's tokens, reported reasoning and media are "
                 "allowed for. Tool calls in a history are counted as their JSON, so many in a short prompt "
                 "can give this code with the right tokenizer.",
      .warning = "The counts differ by over 5% for prompts, or 10% for replies.",
      .remedy = "Name the served model's `--tokenizer`."}},
    {"not_streamed",
     not_streamed,
     {.meaning = "Replies came whole though a stream was asked for, so they have no TTFT, TPOT or ITL.",
      .warning = "Over 1% of them did.",
      .remedy = "Check that the server and any proxy stream."}},
    {"chunks_buffered",
     chunks_buffered,
     {.meaning = "Tokens came in bunches, so ITL says little and TTFT may be late.",
      .warning = "Over half came in the same chunk as the one before, or within 0.1 ms of it.",
      .remedy = "Turn off buffering in the server and any proxy, or rely on request latency."}},
    {"tokens_unseen",
     tokens_unseen,
     {.meaning = "The server's count of tokens does not fit what it streamed, as with hidden reasoning, so "
                 "those replies have no TPOT or ITL.",
      .warning = "That is so of over 5% of the replies.",
      .remedy = "Rely on request latency or `ntpot`, give the model's `--tokenizer`, or use `--chat`."}},
});

}  // namespace

std::span<const Check> validity_checks() { return checks; }

}  // namespace inferometer::metrics
