#include "study/describe/traffic.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "engine/live/reuse.hpp"
#include "run/model_text.hpp"
#include "traces/rows.hpp"
#include "workload/workload.hpp"

namespace inferometer::study {
namespace {

// The most that arrive within any `window` seconds.
std::uint64_t most_within(const std::vector<double>& seconds, double window) {
  std::size_t most = 0;
  for (std::size_t first = 0, last = 0; last < seconds.size(); ++last) {
    while (seconds[last] - seconds[first] >= window) ++first;
    most = std::max(most, last - first + 1);
  }
  return most;
}

void count_tags(const Request& request, Traffic& traffic) {
  if (!request.model.empty()) ++traffic.models[request.model];
  if (!request.tags.route.empty()) ++traffic.routes[request.tags.route];
  if (!request.tags.tenant.empty()) ++traffic.tenants[request.tags.tenant];
  if (request.may_stop_early) ++traffic.unknown_outputs;
}

}  // namespace

FileKind kind_of_file(const std::string& file) {
  if (!file.starts_with("builtin:") && !std::filesystem::is_regular_file(file)) return FileKind::dataset;
  const TracePlan plan{.file = file, .uses_times = false, .uses_inputs = false, .uses_outputs = false};
  workload::Findings findings{BadRows::skip};
  bool has_length = false;
  try {
    const auto first = workload::read_trace(input::open_bytes(file), plan, findings)->next();
    has_length = first && first->lengths.input > 0;
  } catch (const Error&) {
    // The reader that is chosen says what is wrong.
    return findings.has_times ? FileKind::timed : FileKind::dataset;
  }
  if (findings.has_times) return FileKind::timed;
  return has_length ? FileKind::lengths : FileKind::dataset;
}

double Traffic::Arrivals::burstiness() const {
  return std::clamp(1 / std::max(gap_variation * gap_variation, 1e-6), 0.001, 1e6);
}

double Traffic::reusable_share() const {
  double all = 0;
  double reusable = 0;
  for (const Row& row : rows) {
    all += row.input;
    reusable += row.input * row.reusable;
  }
  return all > 0 ? reusable / all : 0;
}

Traffic::Arrivals arrivals_of(const std::vector<double>& seconds) {
  const auto gaps = static_cast<double>(seconds.size() - 1);
  const double length = seconds.back() - seconds.front();
  const double mean = length / gaps;
  double squares = 0;
  for (std::size_t i = 1; i < seconds.size(); ++i) squares += std::pow(seconds[i] - seconds[i - 1] - mean, 2);
  Traffic::Arrivals arrivals{.seconds = length,
                             .rate = 1 / mean,
                             .gap_variation = std::sqrt(squares / gaps) / mean,
                             .busiest_second = most_within(seconds, 1)};
  if (length >= 120) arrivals.busiest_minute = static_cast<double>(most_within(seconds, 60)) / 60;
  return arrivals;
}

Traffic read_traffic(Plan plan) {
  if (plan.server.model.empty()) plan.server.model = "sim";
  plan.load.cache.mode = CacheMode::keep;  // Or a salt would count as part of each prompt.
  const run::ModelText text = run::choose_model_text(plan);
  const workload::Workload workload{plan, text.tokenizer, text.chat_template};
  Traffic traffic{.shows_prefixes = !workload.is_meant_cold(), .is_chat = takes_messages(plan.api.type)};
  engine::ReuseEstimator reuse;
  std::vector<double> seconds;
  bool has_hashes = false;
  const auto sequencer = workload.start_stage({});
  for (auto ticket = sequencer->next(); ticket && ticket->pass.number == 0; ticket = sequencer->next()) {
    Traffic::Row& row = traffic.rows.emplace_back(static_cast<double>(ticket->lengths.input),
                                                  static_cast<double>(ticket->lengths.output));
    const auto* content = dynamic_cast<const workload::TraceContent*>(ticket->payload.get());
    has_hashes = has_hashes || (content != nullptr && !content->hash_ids.empty());
    if (plan.load.trace) seconds.push_back(to_seconds(ticket->due.value()));
    // Text that is made up shares nothing, and the shortest will do to see its tags.
    if (!traffic.shows_prefixes) ticket->lengths.input = std::min<std::int64_t>(ticket->lengths.input, 8);
    if (!traffic.shows_prefixes && !ticket->payload) continue;
    const Request request = workload.build(*ticket);
    row.reusable = reuse.add(request, 0).value_or(0);
    if (request.api && !traits_of(*request.api).generates()) row.output = 0;
    count_tags(request, traffic);
  }
  if (seconds.size() > 1 && seconds.back() > seconds.front()) traffic.arrivals = arrivals_of(seconds);
  traffic.is_approximate = plan.tokenizer.name.empty() && traffic.shows_prefixes && !has_hashes;
  return traffic;
}

}  // namespace inferometer::study
