#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/time.hpp"
#include "metrics/errors.hpp"
#include "metrics/goodput.hpp"
#include "metrics/samples.hpp"
#include "metrics/structured.hpp"

namespace inferometer::metrics {

// What has a distribution but is no metric, over successful requests unless marked.
enum class Quantity : std::uint8_t {
  // In seconds, and the first seven of all requests.
  client_delay = static_cast<std::uint8_t>(Metric::end),  // Schedule delay, unless a cap held it.
  held_delay,                                             // The same, if one did.
  loop_lag,
  send_lateness,
  connect_time,
  tls_time,
  retry_wait,       // Of those that were retried.
  failure_latency,  // Failures.
  read_lag,
  // In their own units.
  request_bytes,
  cached_tokens,
  output_len,
  asked_prompt_tokens,
  asked_output_tokens,
  failure_prompt_tokens,  // Failures.
  images,                 // In a request; the figures after each count are of one item.
  image_pixels,
  image_bytes,
  image_aspect_ratio,
  videos,
  video_frames,
  video_pixels,
  video_bytes,
  video_aspect_ratio,
  audios,
  audio_seconds,
  audio_bytes,
  end,
};

template <class Enum>
concept Measured = std::same_as<Enum, Metric> || std::same_as<Enum, Quantity>;

// A value for each metric and each quantity.
template <class T>
struct MeasuredArray {
  std::array<T, static_cast<std::size_t>(Quantity::end)> values{};

  T& operator[](Measured auto name) { return values[static_cast<std::size_t>(name)]; }
  const T& operator[](Measured auto name) const { return values[static_cast<std::size_t>(name)]; }
};

// What is counted.
enum class Count : std::uint8_t {
  // Over all requests.
  successes,
  failures,
  cancelled,
  cancelled_on_purpose,
  client_limit_failures,
  lacked_socket,  // Those, and the requests that got a socket after a wait.
  late,           // Started over `late_after` behind schedule, with no cap to blame.
  retries,
  retried_requests,
  recovered_requests,  // Those of them that succeeded.
  throttled_requests,  // Retried since the server refused them as too much.
  resends,
  hashed_prompts,
  repeated_prompts,
  estimated_prompts,  // Those whose repetition could only be estimated.
  bad_rows,
  filtered_rows,
  too_long_rows,
  // Successful requests.
  kernel_timestamps,
  prompt_from_server,
  prompt_from_client,
  prompt_compared,  // Counted by both sides.
  prompt_mismatches,
  prompts_truncated,  // The server counted far fewer tokens than were sent.
  output_from_server,
  output_from_client,
  output_compared,
  output_mismatches,
  output_shorter,  // Than `max_tokens`.
  output_longer,
  output_above_limit,  // By the server's own count.
  empty_replies,
  textless_replies,  // Also those whose chunks each held a token.
  without_chunks,    // Though not known to be empty.
  unpaced,           // Streams whose tokens came at times that cannot be known.
  blurred_ttfts,
  // Gaps between streamed tokens.
  token_gaps,
  gaps_buffered,  // Next to nothing, since the two tokens came together.
  gaps_merged,    // The same, where the client's late read explains it.
  end,
};

constexpr Duration late_after = 100ms;

// A sum of tokens, beside the sum that it is to be held against.
struct TokenShare {
  double part = 0, whole = 0;

  double ratio() const { return whole > 0 ? part / whole : 0; }
};

enum class Tokens : std::uint8_t {
  output_missing,     // Of those asked for.
  output_disputed,    // Between the server's count and ours.
  prompt_above_ours,  // By the server's count, in prompts without media.
  prompt_below_ours,
  prompt_truncated,  // What those prompts lost, of all that was sent.
  prompt_uncounted,  // Not in tokens but in bytes: the requests that have no count.
  output_uncounted,  // The same for replies, in chunks.
  prompt_cached,     // By the replies' usage.
  prompt_reusable,   // What the workload means a cache to hold.
  prompt_template,   // What the server adds to ours, or may where we have no count.
  end,
};

// A value for each of an enum's names before `end`.
template <class Enum, class T>
struct EnumArray {
  std::array<T, static_cast<std::size_t>(Enum::end)> values{};

  T& operator[](Enum name) { return values[static_cast<std::size_t>(name)]; }
  const T& operator[](Enum name) const { return values[static_cast<std::size_t>(name)]; }
};

// In seconds. All but the first two are sums over stages, so the pauses between stages are left out.
struct Windows {
  double first_start = 0, last_end = 0;  // From the run's anchor.
  double all = 0;                        // Earliest start to latest end.
  double successes = 0;                  // The same, over successes.
  double served = 0;                     // `all`, without the wait for requests that did not succeed.
  double starts = 0;                     // Earliest start to latest start.
  double dues = 0;                       // Earliest due time to latest.
  double busy = 0;                       // Summed over the requests.
  double pauses = 0;                     // What `all` leaves out.
  std::uint64_t stages = 0;
};

// `mixed` is for a run with stages of both kinds.
enum class RateBasis : std::uint8_t { whole_run, sustained, mixed };
constexpr auto names_of(RateBasis /*tag*/) { return name_list("whole_run", "sustained", "mixed"); }

// What every rate and cost rests on.
struct Pace {
  RateBasis basis = RateBasis::whole_run;
  double seconds = 0;        // That all the successes would take at this pace.
  bool fell_behind = false;  // Requests came on a schedule, and faster than they were served.
};

// All that reports say of a group of requests.
struct Figures {
  EnumArray<Count, std::uint64_t> counts;
  MeasuredArray<std::optional<Stats>> stats;
  EnumArray<Tokens, TokenShare> tokens;
  Windows windows;
  Pace pace;
  Goodput goodput;
  std::vector<ErrorGroup> errors;
  std::optional<StructuredFigures> structured;

  std::uint64_t requests() const { return attempts() + counts[Count::cancelled]; }
  std::uint64_t attempts() const { return counts[Count::successes] + counts[Count::failures]; }
  std::uint64_t samples(Measured auto name) const { return stats[name] ? stats[name]->count : 0; }

  // The sum of a token count, with an estimate for requests that lack it. Absent if all successes do.
  std::optional<double> total(Metric tokens_of) const;
  std::optional<double> total(Quantity quantity) const { return total_of(stats[quantity], 0); }
  std::optional<double> total_tokens() const;
  std::optional<double> good_tokens() const;

  // Of any amount that the successes sum to, at the pace.
  std::optional<double> rate(std::optional<double> amount) const;
  std::optional<double> request_rate() const { return rate(counts[Count::successes]); }
  std::optional<double> rate_of(Metric tokens_of) const { return rate(total(tokens_of)); }

  // Requests a second, by their starts and by their due times. Absent unless there is a gap between two.
  std::optional<double> achieved_rate() const;
  std::optional<double> due_rate() const;

  // Over the window. Absent if that is empty.
  std::optional<double> mean_in_flight() const;

  // At most all of them, which an estimate might otherwise pass.
  std::uint64_t repeated_prompts() const;

  // "kernel", "read" or "mixed". Absent if nothing succeeded.
  std::optional<std::string_view> timestamp_source() const;

 private:
  std::optional<double> total_of(const std::optional<Stats>& counted, double uncounted) const;
};

// Whether too few samples stand behind a percentile: fewer than one is expected beyond it.
bool is_thin(double percentile, std::uint64_t samples);

// 0 over an empty window.
std::optional<double> per_second(std::optional<double> amount, double seconds);

// `whole` must not be 0.
double percent(std::uint64_t part, std::uint64_t whole);

}  // namespace inferometer::metrics
