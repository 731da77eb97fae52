#include "metrics/tail/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics::tail {
namespace {

constexpr std::size_t neighbours = 4096;  // On each side of a request, among which its company is looked for.
constexpr std::size_t max_recent = 5 * neighbours;
constexpr std::size_t max_names = 1024;

float in_seconds(Nanoseconds time) { return static_cast<float>(time.count() * 1e-9); }
float uncached(const Row& row) { return row.prompt * (1 - row.cached); }

// Sums what happened before a given time.
class Steps {
 public:
  void add(double time, double amount) { steps_.emplace_back(time, amount); }

  void settle() {
    std::ranges::sort(steps_, {}, &Step::first);
    for (std::size_t i = 1; i < steps_.size(); ++i) steps_[i].second += steps_[i - 1].second;
  }

  double before(double time) const {
    const auto after = std::ranges::lower_bound(steps_, time, {}, &Step::first);
    return after == steps_.begin() ? 0 : std::prev(after)->second;
  }

 private:
  using Step = std::pair<double, double>;
  std::vector<Step> steps_;
};

// What one replica had to do over time.
struct Workload {
  Steps started, answered, ended, prefilling;

  void add(const Row& row, float long_prompt) {
    started.add(row.start, 1);
    answered.add(row.start + row.first, 1);
    ended.add(row.start + row.end, 1);
    if (uncached(row) < long_prompt) return;
    prefilling.add(row.start, uncached(row));
    prefilling.add(row.start + row.first, -uncached(row));
  }

  void describe(Row& row) const {
    const auto whole = [](double number) { return static_cast<float>(std::max(std::round(number), 0.0)); };
    const double earlier = started.before(row.start);
    const double first = row.start + row.first;
    row.in_flight = whole(earlier - ended.before(row.start));
    row.waiting = whole(earlier - answered.before(row.start));
    row.batch = whole(answered.before(first) - ended.before(first));
    row.prefill_at_start = whole(prefilling.before(row.start));
    if (row.pause > 0)
      row.prefill_in_pause = whole(prefilling.before(row.start + row.pause_from + row.pause / 2));
  }
};

float least_long_prompt(std::span<const Row> rows) {
  std::vector<float> lengths(rows.size());
  std::ranges::transform(rows, lengths.begin(), uncached);
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  return std::max(4 * *middle, 512.0F);
}

void time_tokens(Row& row, const Record& record, const RequestFigures& request) {
  row.first = std::max(in_seconds(record.chunks.front().at - record.start), 0.0F);
  if (has_blurred_ttft(record) && record.chunks.size() > 1 && record.chunks[1].at == record.chunks[0].at)
    row.late_first_read = row.late_read;
  if (!request.tpot) return;
  row.tpot = in_seconds(*request.tpot);
  const std::span<const Chunk> paced = paced_chunks(record);
  Duration longest{};
  Duration from{};
  for (std::size_t i = 1; i < paced.size(); ++i) {
    const Duration time = paced[i].at - paced[i - 1].at;
    const std::uint32_t gaps = record.even_chunks ? paced[i].tokens : 1;
    if (time <= gaps * longest) continue;
    from = paced[i - 1].at;
    longest = time / gaps;
  }
  row.pause_from = in_seconds(from - record.start);
  row.pause = in_seconds(longest);
}

}  // namespace

std::uint16_t Sampler::place_of(const std::string& name) {
  if (name.empty()) return 0;
  if (const auto found = places_.find(name); found != places_.end()) return found->second;
  if (sample_.names.size() == max_names) return 0;
  sample_.names.push_back(name);
  return places_[name] = static_cast<std::uint16_t>(sample_.names.size() - 1);
}

void Sampler::add(const Record& record, const RequestFigures& request) {
  Row& row = recent_.emplace_back();
  row.start = to_seconds(record.start);
  row.first = row.end = std::max(in_seconds(record.end - record.start), 0.0F);
  row.waited = in_seconds(record.start - record.due);
  row.late_write = in_seconds(late_write(record));
  row.late_read = in_seconds(record.loop_lag);
  row.retry_wait = in_seconds(record.retry_wait);
  if (record.connect) row.connecting = in_seconds(record.connect->tcp + record.connect->tls.value_or(0s));
  const std::int64_t asked = record.client_prompt_tokens.value_or(record.rough_prompt_tokens.value_or(0));
  row.prompt = static_cast<float>(request.prompt_tokens.value_or(asked));
  row.output = static_cast<float>(request.output_tokens.value_or(std::ssize(record.chunks)));
  // Some servers leave the count out when it is zero.
  sample_.has_cached_counts = sample_.has_cached_counts || record.usage.cached_tokens.has_value();
  if (row.prompt > 0)
    row.cached =
        std::clamp(static_cast<float>(record.usage.cached_tokens.value_or(0)) / row.prompt, 0.0F, 1.0F);
  row.reusable = static_cast<float>(std::clamp(record.reusable.value_or(0), 0.0, 1.0));
  const Tags& tags = record.tags;
  row.tags = {place_of(tags.upstream), place_of(tags.url),    place_of(tags.adapter), place_of(tags.model),
              place_of(tags.route),    place_of(tags.tenant), place_of(tags.label)};
  row.succeeded = record.outcome == Outcome::success;
  row.streamed = !record.chunks.empty();
  row.held = record.held;
  row.connected = record.connect.has_value();
  if (row.streamed) time_tokens(row, record, request);
  sample_.failures += record.outcome == Outcome::failure ? 1 : 0;
  if (recent_.size() < max_recent) return;

  take_recent(max_recent - neighbours);
  recent_.erase(recent_.begin(), recent_.end() - 2 * neighbours);
  taken_ = neighbours;
}

void Sampler::take_recent(std::size_t until) {
  const auto replica_of = [](const Row& row) {
    return row.tags[Row::upstream] * max_names + row.tags[Row::url];
  };
  const float long_prompt = least_long_prompt(recent_);
  std::map<std::size_t, Workload> replicas;
  for (const Row& row : recent_) replicas[replica_of(row)].add(row, long_prompt);
  for (auto& [name, replica] : replicas) {
    for (Steps* steps : {&replica.started, &replica.answered, &replica.ended, &replica.prefilling})
      steps->settle();
  }
  std::vector<Row>& kept = sample_.rows;
  for (const Row& row : std::span{recent_}.first(until).subspan(taken_)) {
    if (!row.succeeded) continue;
    const std::uint64_t place = ++sample_.successes <= max_rows ? kept.size() : rng_.below(sample_.successes);
    if (place >= max_rows) continue;
    replicas[replica_of(row)].describe(place == kept.size() ? kept.emplace_back(row) : kept[place] = row);
  }
}

Sample Sampler::finish() {
  if (!recent_.empty()) take_recent(recent_.size());
  recent_ = {};
  return std::move(sample_);
}

}  // namespace inferometer::metrics::tail
