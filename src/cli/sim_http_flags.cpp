#include "cli/sim_http_flags.hpp"

#include <fmt/format.h>

#include "core/error.hpp"

namespace inferometer::cli {
namespace {

auto read_list(const std::string& flag, auto parse, const std::vector<std::string>& items) {
  try {
    return parse(items);
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw UsageError{flag + ": " + cause.problem, cause.hint};
  }
}

}  // namespace

SimHttpFlags::SimHttpFlags(Options& options) {
  options.add("--mode", "MODE", "random, or echo to repeat the prompt. Default: random.",
              [this](const std::string& value) {
                const auto mode = from_name<sim::Mode>(value);
                if (!mode) throw Error{fmt::format("\"{}\" is not a mode", value), "choose random or echo"};
                settings_.mode = *mode;
              });
  options.add("--default-embedding-dimensions", "For a request that names none.",
              settings_.embedding_dimensions, 1, sim::max_embedding_dimensions);
  options.add("--faults", "NAME=SHARE", "Faults to inject, such as 429=2% reset=1% or all=10%.", faults_);
  options.add("--retry-after", "The wait that an injected 429 asks for.", settings_.faults.retry_after);
  options.add(
      "--failure-injection-rate", "PERCENT", "Requests that get one of --failure-types. Default: 0.",
      [this](const std::string& value) { settings_.faults.failure_share = sim::parse_failure_rate(value); });
  options.add("--failure-types", "TYPE", "Such as rate_limit or server_error. Default: all.", failure_types_);
}

sim::HttpSettings SimHttpFlags::settings() const {
  sim::HttpSettings settings = settings_;
  settings.faults.shares = read_list("--faults", sim::parse_fault_shares, faults_);
  settings.faults.failure_types = read_list("--failure-types", sim::parse_failure_types, failure_types_);
  if (const double total = settings.faults.total_share(); total > 1 + 1e-9) {
    throw UsageError{fmt::format("--faults and --failure-injection-rate add up to {:g}%", total * 100),
                     "a request gets one fault at most, so keep them within 100%"};
  }
  return settings;
}

}  // namespace inferometer::cli
