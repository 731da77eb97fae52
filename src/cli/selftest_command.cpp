#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/selftest/account.hpp"
#include "cli/stop_signal.hpp"
#include "engine/engine.hpp"
#include "net/platform.hpp"
#include "report/publisher.hpp"

namespace inferometer::cli {
namespace {

constexpr std::array<std::int64_t, 4> tokens_per_thread{5'000, 20'000, 50'000, 100'000};

}  // namespace

int selftest_command(const Arguments& arguments) {
  std::int64_t seconds = 1;
  Options options{
      "selftest",
      "Measures what load this machine can generate, and with what timing error, against the built-in "
      "simulator. It needs no network and writes no file."};
  options.add("--duration", "Seconds for each load.", seconds, 1, 60);
  if (!options.parse(arguments)) return exit_ok;

  const selftest::Machine machine{net::available_cpus(), engine::default_threads(),
                                  net::allow_many_descriptors()};
  const std::chrono::seconds length{seconds};
  catch_stop_signals();
  std::vector<selftest::Trial> streams;
  for (const std::int64_t share : tokens_per_thread) {
    const std::int64_t tokens = share * machine.threads;
    log::info(fmt::format("Trying {} tokens a second", with_commas(static_cast<std::uint64_t>(tokens))));
    const auto trial = selftest::try_streams(tokens, length, machine.threads);
    if (!trial) return 128 + stop_signal();
    streams.push_back(*trial);
    if (trial->outcome != selftest::Trial::Outcome::held) break;
  }
  log::info("Trying one-token requests");
  const auto short_requests = selftest::try_short_requests(length, machine.threads);
  if (!short_requests) return 128 + stop_signal();
  print('\n' + account_of(machine, streams, *short_requests,
                          ::isatty(STDOUT_FILENO) == 1 && report::colour_allowed()));
  return exit_ok;
}

}  // namespace inferometer::cli
