#include "sim/server/faults/injector.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>

#include "base/text.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t remembered_bodies = std::size_t{1} << 18U;

struct Failure {
  int status;
  std::string_view message, param;
};

// In the order of FailureType.
constexpr auto failures = std::to_array<Failure>({
    {429, "Rate limit reached (simulated).", ""},
    {401, "Incorrect API key provided (simulated).", ""},
    {400, "This model's maximum context length was exceeded (simulated).", "messages"},
    {503, "The server is overloaded or not ready yet (simulated).", ""},
    {400, "Invalid request (simulated).", "model"},
    {404, "The model does not exist (simulated).", "model"},
});

Refusal refusal_of(const FaultSettings& settings, const Failure& failure) {
  Refusal refusal{failure.status, std::string{failure.message}, std::string{failure.param}};
  if (failure.status != 429) return refusal;
  const Duration wait = settings.retry_after;
  refusal.headers = fmt::format("retry-after: {}\r\n", std::chrono::ceil<std::chrono::seconds>(wait).count());
  if (wait % 1s != 0s) {
    refusal.headers +=
        fmt::format("retry-after-ms: {}\r\n", std::chrono::ceil<std::chrono::milliseconds>(wait).count());
  }
  return refusal;
}

Fault named(const FaultSettings& settings, const std::string& name, Rng rng) {
  Fault fault{.name = name, .wire = from_name<WireFault>(name), .rng = rng};
  if (const auto status = parse_error_status(name)) {
    fault.refusal =
        refusal_of(settings, {*status, fmt::format("Simulated error with status {}.", *status), ""});
  } else if (!fault.wire) {
    fault.name.clear();
    fault.refusal = Refusal{400, fmt::format("X-Return-Error is `{}`, which is neither a status from 400 to "
                                             "599 nor the name of a fault.",
                                             excerpt(name, 60))};
  }
  return fault;
}

Fault draw_failure(const FaultSettings& settings, Rng rng) {
  const std::vector<FailureType>& types = settings.failure_types;
  const FailureType type =
      types.empty() ? static_cast<FailureType>(rng.below(failures.size())) : types[rng.below(types.size())];
  Fault fault{.name = std::string{name_of(type)}};
  fault.refusal = refusal_of(settings, failures.at(static_cast<std::size_t>(type)));
  return fault;
}

}  // namespace

Fault FaultInjector::draw(const FaultSettings& settings, std::string_view body,
                          const std::optional<std::string>& forced) {
  if (!forced && settings.total_share() == 0) return {};
  const std::uint64_t hash = XXH3_64bits(body.data(), body.size());
  Rng rng = rng_for(seed_, "fault", hash);
  if (forced) return named(settings, *forced, rng);
  rng = rng.fork(count_sighting(hash));
  double rest = rng.uniform() - settings.failure_share;
  if (rest < 0) return draw_failure(settings, rng);
  for (const FaultShare& fault : settings.shares) {
    rest -= fault.share;
    if (rest < 0) return named(settings, fault.name, rng);
  }
  return {};
}

std::uint32_t FaultInjector::count_sighting(std::uint64_t hash) {
  seen_.resize(remembered_bodies);
  Seen& seen = seen_[hash % remembered_bodies];
  if (const auto tag = static_cast<std::uint32_t>(hash >> 32U); seen.tag != tag) seen = {tag, 0};
  return seen.times++;
}

}  // namespace inferometer::sim
