#include "cli/sim/http_flags.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "sim/server/refusal.hpp"

namespace inferometer::cli {
namespace {

// llm-d's routers are tested by these, which tell which replica answered.
std::string pod_header(const char* variable, std::string_view header) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  return value == nullptr || *value == '\0' ? "" : fmt::format("{}: {}\r\n", header, printable(value));
}

void set_verbosity(const std::string& value) {
  const std::int64_t level = flags::parse_whole_number(value, 0, 10);
  log::set_level(log::Level::warning);
  if (level >= 2) log::set_level(level >= 4 ? log::Level::debug : log::Level::info);
}

}  // namespace

SimHttpFlags::SimHttpFlags(Options& options) {
  options.add("--mode", "random|echo", "echo repeats the prompt. Default: random.",
              [this](const std::string& value) {
                const auto mode = from_name<sim::Mode>(value);
                if (!mode) throw Error{fmt::format("\"{}\" is not a mode", value), "choose random or echo"};
                settings_.mode = *mode;
              });
  options.add("--default-embedding-dimensions", "For a request that names none.",
              settings_.embedding_dimensions, 1, sim::max_embedding_dimensions);
  options.add_list("--lora-modules", "JSON", R"(Adapters to serve, each like {"name": "sql"} or sql=PATH.)",
                   [this](const Arguments& items) {
                     for (const std::string& item : items) adapters_.push_back(sim::parse_lora_module(item));
                   });
  options.add("--startup-duration", "/health/ready answers 503 for this long.", settings_.startup_duration);
  options.add_switch("--enable-request-id-headers", "Replies carry the request's X-Request-Id.",
                     settings_.request_id_headers);
  options.add("-v,--v", "LEVEL", "Log warnings (below 2), notes or, from 4, details.", set_verbosity);
  options.add_list(
      "--faults", "NAME=SHARE", "Faults to inject, such as 429=2% reset=1% or all=10%.",
      [this](const Arguments& items) { settings_.faults.shares = sim::parse_fault_shares(items); });
  options.add("--retry-after", "The wait that an injected 429 asks for.", settings_.faults.retry_after);
  options.add(
      "--failure-injection-rate", "PERCENT", "Requests that get one of --failure-types. Default: 0.",
      [this](const std::string& value) { settings_.faults.failure_share = sim::parse_failure_rate(value); });
  options.add_list(
      "--failure-types", "TYPE", "Such as rate_limit or server_error. Default: all.",
      [this](const Arguments& items) { settings_.faults.failure_types = sim::parse_failure_types(items); });
}

sim::HttpSettings SimHttpFlags::settings(const std::string& model,
                                         const std::vector<std::string>& model_names) const {
  sim::HttpSettings settings = settings_;
  settings.model_root = model;
  settings.pod_header = pod_header("POD_NAME", "x-inference-pod");
  settings.namespace_header = pod_header("POD_NAMESPACE", "x-inference-namespace");
  try {
    for (const sim::Adapter& adapter : adapters_) settings.adapters.add(adapter, model_names);
  } catch (const sim::Refusal& refusal) {
    throw UsageError{fmt::format("--lora-modules: {}", refusal.what())};
  }
  if (!settings.faults.failure_types.empty() && settings.faults.failure_share == 0)
    log::warning({.problem = "--failure-types: no effect without --failure-injection-rate"});
  if (const double total = settings.faults.total_share(); total > 1 + 1e-9) {
    throw UsageError{fmt::format("--faults and --failure-injection-rate add up to {:g}%", total * 100),
                     "a request gets one fault at most, so keep them within 100%"};
  }
  return settings;
}

}  // namespace inferometer::cli
