#include "shards/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <queue>
#include <variant>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/plan/accuracy.hpp"
#include "records/log.hpp"
#include "report/server_metrics.hpp"
#include "schedule/stripe.hpp"
#include "shards/overlap.hpp"
#include "shards/results.hpp"

namespace inferometer::shards {
namespace {

using Entry = std::variant<Record, SessionRecord>;

// A part's log, an entry at a time. One that is damaged ends there.
class LogReader {
 public:
  explicit LogReader(const Part& part)
      : part_{part},
        parser_{part.folder.path(report::log_file), [this](const Record& record) { take(record); }},
        counts_(part.run.info.load.stages.size()) {
    parser_.on_session([this](const SessionRecord& session) {
      require_stage(session.stage);
      entries_.emplace_back(session);
    });
  }
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;
  ~LogReader() = default;

  // Null at the end.
  const Entry* peek() {
    try {
      while (entries_.empty() && next_file_ < part_.log.size()) read_block();
    } catch (const Error& error) {
      log::warning(error.diagnostics().front());
      next_file_ = part_.log.size();
    }
    return entries_.empty() ? nullptr : &entries_.front();
  }

  void pop() { entries_.pop_front(); }

  std::uint64_t scored() const { return scored_; }

  // Whether all of the stage's entries have been taken.
  bool is_past(std::uint32_t stage) {
    const Entry* next = peek();
    const Record* record = std::get_if<Record>(next);
    return next == nullptr ||
           (record != nullptr && record->id.phase == Phase::measure && record->id.stage > stage);
  }

  // For when it is past the stage: its result, unless it has none or has lost a record.
  std::vector<StageResult> whole_result(std::uint32_t stage) const {
    const std::vector<StageResult>& results = part_.run.info.results;
    const std::vector<std::uint64_t>& written = part_.run.record_counts;
    const auto found = std::ranges::find(results, stage, &StageResult::stage);
    if (found == results.end() || (stage < written.size() && counts_[stage] < written[stage])) return {};
    return {*found};
  }

  void refuse_surplus() const {
    records::refuse_surplus(part_.run, counts_, part_.folder.path(report::log_file));
  }

 private:
  void require_stage(StageId id) const {
    if (id.phase == Phase::measure && id.stage >= counts_.size())
      throw Error{fmt::format("the run has no stage {}", id.stage)};
  }

  void take(const Record& record) {
    require_stage({record.id.phase, record.id.stage});
    if (record.id.phase == Phase::measure) ++counts_[record.id.stage];
    if (record.id.phase == Phase::accuracy) ++scored_;
    entries_.emplace_back(record);
  }

  void read_block() {
    if (!file_) file_.emplace(part_.log[next_file_]);
    const std::size_t size = file_->read(block_.data(), block_.size());
    parser_.consume({block_.data(), size});
    if (size > 0) return;
    file_.reset();
    ++next_file_;
  }

  const Part& part_;
  records::LogParser parser_;
  std::vector<std::uint64_t> counts_;
  std::uint64_t scored_ = 0;
  std::size_t next_file_ = 0;
  std::optional<InputFile> file_;
  std::string block_ = std::string(std::size_t{8} << 10U, '\0');
  std::deque<Entry> entries_;
};

// In the order of their ends, as far as each log has them so.
void interleave(std::deque<LogReader>& readers, const std::function<void(const Entry&)>& handle) {
  using Head = std::pair<Duration, std::size_t>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto line_up = [&](std::size_t reader) {
    if (const Entry* entry = readers[reader].peek())
      heads.emplace(std::visit([](const auto& one) { return one.end; }, *entry), reader);
  };
  for (std::size_t reader = 0; reader < readers.size(); ++reader) line_up(reader);
  while (!heads.empty()) {
    const std::size_t reader = heads.top().second;
    heads.pop();
    handle(*readers[reader].peek());
    readers[reader].pop();
    line_up(reader);
  }
}

// Shards reach their peaks at different times, so only the records show those of the whole.
class Peaks {
 public:
  void add(const Record& record) {
    if (record.id.phase == Phase::measure) stages_[record.id.stage].requests.add(record.start, record.end);
  }

  void add(const SessionRecord& session) {
    if (session.stage.phase == Phase::measure)
      stages_[session.stage.stage].sessions.add(session.start, session.end);
  }

  std::uint32_t stages_begun() const { return stages_.empty() ? 0 : stages_.rbegin()->first + 1; }

  // A sum is still the upper bound, if it is of all shards, as clocks that differ a little can add overlaps.
  void correct(StageResult& result, bool is_of_all) {
    const auto replace = [&](std::optional<std::int64_t>& sum, Overlap& overlap) {
      if (sum) sum = is_of_all ? std::min(*sum, overlap.finish()) : overlap.finish();
    };
    replace(result.peak_in_flight, stages_[result.stage].requests);
    replace(result.peak_sessions, stages_[result.stage].sessions);
    stages_.erase(result.stage);
  }

 private:
  struct Stage {
    Overlap requests, sessions;
  };

  std::map<std::uint32_t, Stage> stages_;
};

void require_other_folder(std::span<const Part> parts, const report::RunFolder& out) {
  for (const Part& part : parts) {
    std::error_code missing;
    if (std::filesystem::equivalent(part.folder.folder(), out.folder(), missing))
      throw Error{Diagnostic{out.folder(), 0, "is a shard's own folder", "choose another with --out"}};
  }
}

// The report cannot tell such a shard from one that died at once.
void warn_of_absent_parts(std::span<const Part> parts, const Sharding& sharding) {
  for (std::uint32_t rank = 0; rank < sharding.shards.size(); ++rank) {
    const ShardInfo& shard = sharding.shards[rank];
    if (!shard.joined || std::ranges::count(parts, rank, &Part::rank) > 0) continue;
    log::warning({.problem = fmt::format("shard {} (on {}) joined the run, but its records are not here",
                                         rank, excerpt(shard.host, 100)),
                  .hint = "if it left a folder, merge again with that too"});
  }
}

void pass_on_server_metrics(std::span<const Part> parts, report::RunOutput& output) {
  for (const Part& part : parts) {
    try {
      if (auto metrics = report::read_server_metrics(part.folder))
        output.set_server_metrics(std::move(*metrics));
    } catch (const Error& error) {
      log::warning(error.diagnostics().front());
    }
  }
}

std::uint32_t stages_ended_in(std::span<const Part> parts) {
  std::uint32_t count = 0;
  for (const Part& part : parts) {
    for (const StageResult& result : part.run.info.results) count = std::max(count, result.stage + 1);
  }
  return count;
}

bool lacks_a_shard(const Sharding& sharding) {
  return std::ranges::any_of(sharding.shards,
                             [](const ShardInfo& shard) { return shard.lost_in.has_value(); });
}

// Accuracy phases leave no results. A shard that is short of samples was lost, unless all were stopped.
void mark_lost_while_scoring(Sharding& sharding, const RunInfo& info,
                             std::span<const std::optional<std::uint64_t>> scored) {
  const auto count = static_cast<std::uint32_t>(scored.size());
  std::vector<std::uint64_t> expected(count);
  bool went_on = false;
  for (std::uint32_t rank = 0; rank < count; ++rank) {
    const schedule::Stripe own{Shard{rank, count}, info.accuracy->concurrency, /*limit_sets_pace=*/true};
    for (const AccuracyDataset& dataset : info.accuracy->datasets)
      expected[rank] += own.share(dataset.samples());
    went_on = went_on || (expected[rank] > 0 && scored[rank] >= expected[rank]);
  }
  for (std::uint32_t rank = 0; rank < count; ++rank) {
    std::optional<std::uint32_t>& lost_in = sharding.shards[rank].lost_in;
    if (!lost_in && (!scored[rank] || (went_on && scored[rank] < expected[rank])))
      lost_in = static_cast<std::uint32_t>(info.load.stages.size());
  }
}

}  // namespace

Merged merge(std::span<const Part> parts, const report::RunFolder& out, const report::Presenter& present) {
  require_other_folder(parts, out);
  RunInfo info = parts.front().run.info;
  const auto sharding = std::make_shared<Sharding>(*info.sharding);
  warn_of_absent_parts(parts, *sharding);
  info.sharding = sharding;
  info.load.shard.reset();
  info.results.clear();
  for (ShardInfo& shard : sharding->shards) shard.lost_in = shard.joined ? std::nullopt : std::optional{0U};
  const std::size_t shards = sharding->shards.size();

  report::RunOutput output{std::move(info), {.folder = out.folder(), .file_prefix = out.prefix()}};
  std::deque<LogReader> readers;
  for (const Part& part : parts) readers.emplace_back(part);
  Peaks peaks;
  std::uint32_t next_stage = 0;
  std::size_t joined = 0;
  bool was_stopped = false;
  const auto end_next_stage = [&] {
    const std::uint32_t stage = next_stage++;
    std::vector<std::vector<StageResult>> results(shards);
    for (std::size_t i = 0; i < parts.size(); ++i) results[parts[i].rank()] = readers[i].whole_result(stage);
    mark_lost(*sharding, results, stage);
    std::optional<StageResult> result = join_results(*sharding, results, stage);
    if (!result) return;
    ++joined;
    peaks.correct(*result, !lacks_a_shard(*sharding));
    output.end_stage(*result);
    was_stopped =
        was_stopped || result->status == Status::breaker_open || result->status == Status::interrupted;
  };
  const std::uint32_t stages_ended = stages_ended_in(parts);
  const auto is_past = [&](LogReader& reader) { return reader.is_past(next_stage); };
  interleave(readers, [&](const Entry& entry) {
    // A stage takes its memory with it when it ends.
    while (next_stage < stages_ended && std::ranges::all_of(readers, is_past)) end_next_stage();
    std::visit(
        [&](const auto& one) {
          output.add(one);
          peaks.add(one);
        },
        entry);
  });

  std::vector<std::optional<std::uint64_t>> scored(shards);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    readers[i].refuse_surplus();
    scored[parts[i].rank()] = readers[i].scored();
  }
  const std::size_t planned = output.info().load.stages.size();
  const std::uint32_t at_least = parts.size() < shards && planned > 0 ? 1 : 0;
  const std::uint32_t begun = std::max({stages_ended, peaks.stages_begun(), at_least});
  while (next_stage < begun) end_next_stage();
  if (output.info().accuracy) mark_lost_while_scoring(*sharding, output.info(), scored);
  output.save_run_file();
  pass_on_server_metrics(parts, output);
  const report::RunOutcome outcome = output.finish(present);
  return {.outcome = outcome, .failed_gate = lacks_a_shard(*sharding) || was_stopped || joined < planned};
}

}  // namespace inferometer::shards
