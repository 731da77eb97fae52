#include <fmt/core.h>
#include <pthread.h>

#include <csignal>
#include <future>
#include <limits>
#include <list>
#include <thread>

#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/commands.hpp"
#include "cli/sim/config_file.hpp"
#include "cli/sim/http_flags.hpp"
#include "cli/sim/refused_flags.hpp"
#include "cli/sim/timing_flags.hpp"
#include "run/model_files.hpp"
#include "sim/server/server.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::cli {
namespace {

constexpr std::int64_t megabyte = 1U << 20U;

void add_network_flags(Options& options, sim::Settings& settings) {
  options.add("--host", "HOST", "The address to listen on.", settings.host);
  options.add("--ssl-certfile", "FILE", "Serve HTTPS with this PEM certificate.", settings.ssl_certfile);
  options.add("--ssl-keyfile", "FILE", "The certificate's key, if in another file.", settings.ssl_keyfile);
  options.add("--idle-timeout", "Close a connection whose client does nothing for this long.",
              settings.idle_timeout);
}

void check(const sim::Settings& settings) {
  if (settings.ssl_certfile.empty() && !settings.ssl_keyfile.empty()) {
    throw UsageError{"--ssl-keyfile needs --ssl-certfile"};
  }
  if (settings.idle_timeout == 0s) throw UsageError{"--idle-timeout must be above 0"};
  for (const std::string& name : settings.model_names) {
    if (name.empty()) throw UsageError{"the model's name is empty", "check --model and --served-model-name"};
  }
}

// Each rank is a server of its own, on the next port.
std::vector<sim::Settings> for_each_rank(const sim::Settings& first, std::int64_t count) {
  if (count > 1 && !first.token_log.empty()) {
    throw UsageError{"--token-log cannot be shared by the ranks of --data-parallel-size",
                     "start one simulator for each log"};
  }
  if (first.port + count > 65536) throw UsageError{"--port leaves no room for --data-parallel-size"};
  std::vector<sim::Settings> ranks(static_cast<std::size_t>(count), first);
  if (first.port == 0) return ranks;
  for (std::uint16_t port = first.port; sim::Settings& rank : ranks) rank.port = port++;
  return ranks;
}

// Empty if it only printed the help.
std::vector<sim::Settings> read_settings(const Arguments& arguments) {
  sim::Settings settings{.tokenizer = tokenizer::builtin()};
  std::string model;
  TokenizerPlan source;
  std::int64_t port = settings.port;
  std::int64_t body_megabytes = settings.max_request_bytes / megabyte;
  std::int64_t seed = 0;
  std::int64_t ranks = 1;
  bool builtin_tokenizer = false;

  Options options{"sim",
                  "Serves a simulated model over vLLM's HTTP API, and prints its URL once it listens."};
  add_config_file(options);
  flags::Flag& model_flag = options.add("--model", "NAME", "The model's name, or else SIM_MODEL.", model);
  model_flag.is_required = true;
  model_flag.variable = "SIM_MODEL";
  options.add("--served-model-name", "NAME", "Names to answer to instead.", settings.model_names);
  options.add("--tokenizer", "NAME", "A hub id, folder or tokenizer.json. Default: a built-in one.",
              source.name);
  options.add_switch("--force-dummy-tokenizer", "Use the built-in one all the same.", builtin_tokenizer);
  options.add("--port", "0 takes any free port.", port, 0, 65535);
  options.add("--data-parallel-size", "Independent servers, on ports from --port up.", ranks, 1, 8);
  SimTimingFlags timing_flags{options};
  options.add("--seed", "Varies the replies' words and lengths.", seed, 0,
              std::numeric_limits<std::int64_t>::max());
  options.add("--token-log", "FILE", "Log when each token was written, as JSON lines.",
              [&](const std::string& path) { settings.token_log = path; });
  add_network_flags(options, settings);
  options.add("--max-request-body-size-mb", "Larger bodies get 413.", body_megabytes, 1, 1024);
  SimHttpFlags http_flags{options};
  add_refused_flags(options);
  if (!options.parse(arguments)) return {};

  timing_flags.apply(settings);
  if (settings.model_names.empty()) settings.model_names = {model};
  settings.http = http_flags.settings(model, settings.model_names);
  settings.port = static_cast<std::uint16_t>(port);
  settings.max_request_bytes = body_megabytes * megabyte;
  settings.seed = static_cast<Seed>(seed);
  check(settings);
  if (!source.name.empty() && !builtin_tokenizer) {
    settings.tokenizer = run::load_tokenizer(source);
    settings.chat_template = run::load_chat_template(source);
  }
  return for_each_rank(settings, ranks);
}

// Threads inherit the mask, so this must come before the server starts any.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

int sim_command(const Arguments& arguments) {
  if (!arguments.empty() && arguments.front() == "fit")
    return sim_fit_command({arguments.begin() + 1, arguments.end()});
  std::vector<sim::Settings> ranks = read_settings(arguments);
  if (ranks.empty()) return exit_ok;
  const sigset_t signals = block_stop_signals();
  std::list<sim::Server> servers;
  for (sim::Settings& settings : ranks) servers.emplace_back(std::move(settings));
  std::vector<std::future<void>> others;  // Before the watcher, whose end stops what these wait for.
  const std::jthread watcher{[&](const std::stop_token& ended) {
    const timespec patience{.tv_nsec = 200'000'000};
    while (sigtimedwait(&signals, nullptr, &patience) < 0 && !ended.stop_requested()) continue;
    for (sim::Server& server : servers) server.stop();
  }};
  for (sim::Server& server : servers) {
    print(server.url() + "\n");
    if (&server != &servers.front()) others.push_back(std::async(std::launch::async, [&] { server.run(); }));
  }
  servers.front().run();
  for (std::future<void>& other : others) other.get();
  return exit_ok;
}

}  // namespace inferometer::cli
