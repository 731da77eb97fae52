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
                "so the figures may look too good. Run again.");
}

Finding cut_short(const StageEvidence& stage) {
  if (!stage.result || stage.result->status == Status::completed) return std::nullopt;
  if (stage.result->status == Status::interrupted && shard_missing(stage)) return std::nullopt;
  const auto& counts = stage.figures.counts;
  return reason(
      false,
      "The stage ended early ({}) with {} in flight, which the latencies leave out. Let it run to its end.",
      stage.result->stop_reason ? name_of(*stage.result->stop_reason) : name_of(stage.result->status),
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
      "latency_from_due includes the wait. Give the client idle CPUs, or lower the load.{}",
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
        "blurred. {}",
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
    return reason(false, "A cap kept the requests in flight to {}, not the {} asked for. {}", *cap,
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
                "A cap held back {}, for up to {}. Only latency_from_due includes that wait. {}",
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
      "(at most {}). Only latency_from_due includes those waits. Lower the load, or raise the "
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
      "{} waited up to {} for a TLS connection, and so reached the server late. Only "
      "latency_from_due includes that wait. Check that the server keeps connections open, and is not "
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
  return reason(lost > 0.1 || is_grave(stage, counts[Count::prompts_truncated], counts[Count::successes]),
                "The server counted far fewer prompt tokens than were sent for {}, and so missed {:.0f}% of "
                "all. It may cut prompts to its context length: raise that, or shorten them. Or --tokenizer "
                "must name the served model's.",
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
  return reason(is_grave(stage, counts[Count::empty_replies], counts[Count::successes]),
                "The replies to {} were empty, which flatters latency and requests a second. Check that the "
                "server generates, and that it honours ignore_eos.",
                some_of(counts[Count::empty_replies], counts[Count::successes]));
}

Finding usage_missing(const StageEvidence& stage) {
  const std::uint64_t successes = stage.figures.counts[Count::successes];
  const std::uint64_t counted = stage.figures.samples(Metric::output_tokens);
  if (counted == 0 || ratio(successes - counted, successes) <= 0.01) return std::nullopt;
  return reason(false,
                "The replies to {} came without usage, so their tokens are estimated from the others'. Name "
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
      "check server.type; or its usage is wrong, and so are TPOT and token throughput.",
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
                "The server's and the client's token counts of {} differ by {:.0f}%; the figures use the "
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
      "or tokens without text. They have no TPOT or ITL. Rely on normalized TPOT, give the model's "
      "--tokenizer, or use the chat API.",
      some_of(counts[Count::unpaced], counts[Count::successes]));
}

constexpr std::array checks{Check{shard_missing_code, shard_missing, Scope::stage},
                            Check{"one_shard", one_shard, Scope::stage},
                            Check{"clocks_differ", clocks_differ, Scope::stage},
                            Check{records_missing_code, records_missing, Scope::stage},
                            Check{cut_short_code, cut_short, Scope::stage},
                            Check{"client_out_of_sockets", client_out_of_sockets, Scope::stage},
                            Check{"client_cpu", client_cpu, Scope::stage},
                            Check{"client_late", client_late, Scope::stage},
                            Check{"client_stalled", client_stalled, Scope::stage},
                            Check{"capped", capped, Scope::stage},
                            Check{many_failures_code, many_failures},
                            Check{"throttled", throttled},
                            Check{"slow_handshakes", slow_handshakes},
                            Check{few_samples_code, few_samples},
                            Check{"overloaded", overloaded},
                            Check{"cache_hits", cache_hits},
                            Check{"constraint_ignored", constraint_ignored},
                            Check{"replies_truncated", replies_truncated},
                            Check{"replies_unchecked", replies_unchecked},
                            Check{"prompts_truncated", prompts_truncated},
                            Check{"empty_replies", empty_replies},
                            Check{"usage_missing", usage_missing},
                            Check{"short_outputs", short_outputs},
                            Check{"long_outputs", long_outputs},
                            Check{"token_count_mismatch", token_count_mismatch},
                            Check{"not_streamed", not_streamed},
                            Check{"chunks_buffered", chunks_buffered},
                            Check{"tokens_unseen", tokens_unseen}};

}  // namespace

std::span<const Check> validity_checks() { return checks; }

}  // namespace inferometer::metrics
