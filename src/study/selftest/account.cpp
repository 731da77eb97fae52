#include "study/selftest/account.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/live/io_thread.hpp"
#include "net/platform.hpp"
#include "report/layout.hpp"

namespace inferometer::study::selftest {
namespace {

using report::rounded;
using Style = report::Screen::Style;

constexpr double tolerable_error = 0.001;

std::string milliseconds(const std::optional<metrics::Stats>& stats, double percentile) {
  return rounded(stats ? std::optional{stats->percentiles.at(percentile) * 1000} : std::nullopt);
}

std::uint64_t tokens_of(const Trial& trial) {
  return static_cast<std::uint64_t>(*trial.asked_tokens_per_second);
}

std::string streams_of(const Trial& trial) { return with_commas(tokens_of(trial) / (1s / token_gap)); }

void add_table(report::Screen& screen, const std::vector<Trial>& streams) {
  constexpr std::array outcomes{"held", "client behind", "simulator behind", "failed"};
  std::vector<report::Row> rows{
      {"", "", "Client", "TTFT error", "", "Sent late", "", ""},
      {"Tokens/s", "Streams", "cores", "p50 ms", "p99 ms", "p50 ms", "p99 ms", "Result"}};
  for (const Trial& trial : streams) {
    rows.push_back({with_commas(tokens_of(trial)), streams_of(trial), rounded(trial.cores),
                    milliseconds(trial.ttft_error, 50), milliseconds(trial.ttft_error, 99),
                    milliseconds(trial.send_lateness, 50), milliseconds(trial.send_lateness, 99),
                    outcomes.at(static_cast<std::size_t>(trial.outcome))});
  }
  screen.table(rows, 2);
}

void add_streaming(report::Screen& screen, const std::vector<Trial>& streams) {
  const auto held =
      static_cast<std::size_t>(std::ranges::count(streams, Trial::Outcome::held, &Trial::outcome));
  if (held == 0) {
    screen.entry("Streaming", "Even the lightest load did not hold.", Style::bad);
  } else {
    screen.entry("Streaming",
                 fmt::format("At least {} tokens a second, which is about {} streams at once.",
                             with_commas(tokens_of(streams[held - 1])), streams_of(streams[held - 1])),
                 Style::good);
  }
  if (held < streams.size()) {
    screen.entry("", fmt::format("At {}: {}", with_commas(tokens_of(streams[held])), streams[held].reason));
    if (streams[held].lacked_sockets) {
      screen.entry("", "Raise ulimit -n, or widen net.ipv4.ip_local_port_range.");
    } else if (held == 0) {
      screen.entry("", "Stop other work, or use another machine.");
    }
  }
  if (held == 0 || !streams[held - 1].ttft_error) return;

  const std::optional<metrics::Stats>& error = streams[held - 1].ttft_error;
  screen.entry("Timing", fmt::format("At {} tokens a second, TTFT is off by {} ms (median) and {} ms (p99).",
                                     with_commas(tokens_of(streams[held - 1])), milliseconds(error, 50),
                                     milliseconds(error, 99)));
  if (error->percentiles.at(99) > tolerable_error)
    screen.entry("", "For a p99 under 1 ms, give the client idle CPUs or a lighter load.", Style::warning);
}

}  // namespace

std::string account_of(const Machine& machine, const std::vector<Trial>& streams, const Trial& short_requests,
                       bool colour) {
  report::Screen screen{colour};
  screen.entry("Machine",
               fmt::format("{}, {}, up to {}", count_of(static_cast<std::uint64_t>(machine.cpus), "CPU"),
                           count_of(static_cast<std::uint64_t>(machine.threads), "I/O thread"),
                           count_of(static_cast<std::uint64_t>(machine.sockets), "open socket")));
  if (short_requests.kernel_timestamps) {
    screen.entry("Clock", "The kernel stamps each packet as it arrives.");
  } else {
    screen.entry("Clock", "The kernel gave no timestamps, so a busy client will look like a slow server.",
                 Style::warning);
  }
  screen.blank_line();
  add_table(screen, streams);
  screen.blank_line();
  add_streaming(screen, streams);
  screen.entry("Requests", short_requests.outcome == Trial::Outcome::failed
                               ? short_requests.reason
                               : fmt::format("At least {} one-token requests a second.",
                                             rounded(short_requests.requests_per_second)));
  screen.entry("Method",
               "The simulator shared these CPUs with the client, and its own clock gave the true times. "
               "A server on another machine leaves the client more room.");
  return screen.text();
}

std::optional<std::string> test_machine(Duration length, bool colour, const std::stop_token& stop) {
  const Machine machine{net::available_cpus(), engine::default_threads(), net::allow_many_descriptors()};
  std::vector<Trial> streams;
  for (const std::int64_t for_each_thread : {5'000, 20'000, 50'000, 100'000}) {
    const std::int64_t tokens = for_each_thread * machine.threads;
    log::info(fmt::format("Trying {} tokens a second", with_commas(static_cast<std::uint64_t>(tokens))));
    const auto trial = try_streams(tokens, length, stop);
    if (!trial) return std::nullopt;
    streams.push_back(*trial);
    if (trial->outcome != Trial::Outcome::held) break;
  }
  log::info("Trying one-token requests");
  const auto short_requests = try_short_requests(length, stop);
  return short_requests ? std::optional{account_of(machine, streams, *short_requests, colour)} : std::nullopt;
}

}  // namespace inferometer::study::selftest
